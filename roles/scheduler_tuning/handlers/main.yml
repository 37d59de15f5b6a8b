---
# A turn for each host, not `throttle`, which would go on to the next host after a restart that failed.
# Every host includes every turn, since Ansible orders the includes by whose answer comes first.
- name: Restart Airflow's services
  ansible.builtin.include_tasks: restart.yml
  loop: "{{ ansible_play_batch }}"
  loop_control:
    loop_var: __scheduler_tuning_turn
