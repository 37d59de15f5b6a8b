---
- name: Count what is left
  hosts: airflow
  gather_facts: false
  tasks:
    - name: Find the logs
      ansible.builtin.find:
        paths: "{{ airflow_home }}/logs"
        recurse: true
      register: logs

    - name: Count the runs
      airflow_ops.toolkit.airflow_retention_info:
      register: plan

    - name: Compare
      ansible.builtin.assert:
        that:
          - logs.matched == 1 + expired | default(0)
          - plan.largest_dags == [['etl', 1 + expired | default(0)]]
