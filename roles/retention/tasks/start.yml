---
- name: Find the hosts of each install  # noqa: run-once[task]
  airflow_ops.toolkit.retention_fleet:
    step: start
    options:
      orphans: "{{ retention_orphans | bool }}"
      rows_only: "{{ retention_rows_only | bool }}"
      remote_logs: "{{ retention_remote_logs | bool }}"
      drop_leftovers: "{{ retention_drop_leftovers | bool }}"
    foreign_variables: "{{ retention_foreign_variables }}"
  run_once: true
  register: __retention_start
