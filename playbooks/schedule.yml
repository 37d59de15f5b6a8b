---
- name: Show when DAGs run
  hosts: airflow
  gather_facts: false
  become: "{{ airflow_user is defined }}"
  vars_files: vars/connection.yml
  roles:
    - airflow_ops.toolkit.schedule
