---
- name: Cut the scheduler's CPU
  hosts: airflow
  gather_facts: false
  strategy: linear
  become: "{{ airflow_user is defined }}"
  vars_files: vars/connection.yml
  roles:
    # First, so that a refused pattern changes nothing and auto counts only the files that are left.
    - airflow_ops.toolkit.airflowignore
    - airflow_ops.toolkit.scheduler_tuning
