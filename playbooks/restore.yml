---
- name: Put archived rows back
  hosts: airflow
  gather_facts: false
  strategy: linear
  become: "{{ airflow_user is defined }}"
  vars_files: vars/connection.yml
  tasks:
    - name: Put archived rows back
      ansible.builtin.import_role:
        name: airflow_ops.toolkit.retention
        tasks_from: restore
