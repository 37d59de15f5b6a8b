---
- name: Find what makes DAG files slow to parse
  hosts: airflow
  gather_facts: false
  become: "{{ airflow_user is defined }}"
  vars_files: vars/connection.yml
  roles:
    - airflow_ops.toolkit.dag_audit
