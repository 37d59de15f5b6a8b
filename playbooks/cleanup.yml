---
- name: Remove old logs, then their rows
  hosts: airflow
  gather_facts: false
  strategy: linear
  become: "{{ airflow_user is defined }}"
  vars_files: vars/connection.yml
  roles:
    - airflow_ops.toolkit.retention
