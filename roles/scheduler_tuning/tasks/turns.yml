---
# Ansible runs includes in the order in which the hosts answer, so they are asked one by one.
- name: Keep the inventory's order
  throttle: 1
  block:
    # An include for each host, since one shared task would go on to the next host after a restart that failed.
    - name: Take a turn
      ansible.builtin.include_tasks: restart.yml
      loop: ["{{ inventory_hostname }}"]
      loop_control:
        loop_var: __scheduler_tuning_turn
