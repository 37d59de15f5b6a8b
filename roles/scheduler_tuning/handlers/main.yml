---
# A turn for each host, not `throttle`, which would go on to the next host after a restart that failed.
- name: Restart Airflow's services
  ansible.builtin.include_tasks: restart.yml
  loop: "{{ ansible_play_batch }}"
  loop_control:
    loop_var: __scheduler_tuning_turn
  when: __scheduler_tuning_turn == inventory_hostname
