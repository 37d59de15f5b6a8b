---
- name: Audit the DAG files
  airflow_ops.toolkit.airflow_dag_audit:
    # Each install's report has a folder of its own.
    report_dir: "{{ [dag_audit_report_dir, airflow_install | default('') | string] | path_join }}"
    timeout: "{{ dag_audit_timeout | default(omit) }}"
    memory_mb: "{{ dag_audit_memory_mb }}"
    processes: "{{ dag_audit_processes | default(omit) }}"
    min_seconds: "{{ dag_audit_min_seconds }}"
    patch: "{{ dag_audit_patch }}"
    max_seconds: "{{ dag_audit_max_seconds | default(omit) }}"
    max_calls: "{{ dag_audit_max_calls | default(omit) }}"
    fail_on: "{{ dag_audit_fail_on }}"
    schedules: "{{ dag_audit_schedules }}"
    schedule_timezone: "{{ schedule_timezone | default(omit, true) }}"
    schedule_flood_runs: "{{ schedule_flood_runs | default(omit) }}"
    schedule_fail_on: "{{ schedule_fail_on | default(omit) }}"
  register: dag_audit_result
  # A broken budget fails the play below, once the summary has been shown.
  failed_when: dag_audit_result is failed and 'summary' not in dag_audit_result

- name: Summarise the audit
  ansible.builtin.debug:
    msg: "{{ dag_audit_result.summary }}"
  when: dag_audit_result is not skipped

- name: Hold the DAG files to their budgets
  ansible.builtin.fail:
    msg: "{{ dag_audit_result.msg }}"
  when: dag_audit_result.violations | default([]) | length > 0
