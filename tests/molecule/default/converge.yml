---
- name: Clean with no variables but where Airflow is
  ansible.builtin.import_playbook: airflow_ops.toolkit.cleanup
