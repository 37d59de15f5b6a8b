---
- name: Restart Airflow's services
  ansible.builtin.include_tasks: turns.yml
