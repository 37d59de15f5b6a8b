---
- name: Include the role as another repository would
  hosts: workers
  gather_facts: false
  serial: "{{ batch | default('100%') }}"
  become: "{{ airflow_user is defined }}"
  become_user: "{{ airflow_user | default('root') }}"
  tasks:
    - name: Clean up
      ansible.builtin.include_role:
        name: airflow_ops.toolkit.retention
      vars:
        retention_days: 45

    - name: Use the figures
      ansible.builtin.debug:
        msg: "{{ retention_report.install }}: {{ retention_report.logs }} logs, {{ retention_report.rows.dag_run | default(0) }} runs"
      when: retention_report is defined
