---
- name: Install or remove the nightly clean-up
  hosts: airflow
  gather_facts: false
  become: "{{ airflow_user is defined }}"
  vars_files: vars/connection.yml
  tasks:
    - name: Install or remove the nightly clean-up
      ansible.builtin.import_role:
        name: airflow_ops.toolkit.retention
        tasks_from: nightly
