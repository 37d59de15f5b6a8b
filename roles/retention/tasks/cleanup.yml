---
# Modules here never fail their host, since the others' work depends on what they report. The play fails after it.
- name: Start
  ansible.builtin.import_tasks: start.yml

- name: Check the install and select the expired runs
  airflow_ops.toolkit.airflow_retention_info:
    <<: &policy
      days: "{{ retention_days }}"
      before: "{{ retention_before }}"
      rules: "{{ retention_rules }}"
      max_minutes: "{{ retention_max_minutes }}"
      pause_seconds: "{{ retention_pause_seconds }}"
    select: "{{ __retention_me.selects }}"
    sizes: "{{ __retention_for_status | default(false) }}"
    orphans: "{{ retention_orphans }}"
    threads: "{{ retention_log_threads }}"
    remote_logs: "{{ retention_remote_logs }}"
    rows_only: "{{ retention_rows_only }}"
    archive_dir: "{{ __retention_archive_dir if __retention_me.is_last else '' }}"
    connections: "{{ retention_connections }}"
    skip_fk_triggers: "{{ retention_skip_fk_triggers }}"
  register: __retention_survey
  failed_when: false

- name: Share out the logs  # noqa: run-once[task]
  airflow_ops.toolkit.retention_fleet:
    step: logs
  run_once: true
  register: __retention_log_duties

- name: Remove the logs
  vars:
    __retention_duty: "{{ __retention_log_duties.duties[inventory_hostname] }}"
  block:
    - name: Stop before anything is deleted
      ansible.builtin.fail:
        msg: "{{ __retention_duty.stop }}"
      when: __retention_duty.stop is defined

    - name: Remove local logs
      airflow_ops.toolkit.airflow_log_cleanup:
        <<: *policy
        selection: "{{ __retention_duty.selection or omit }}"
        share: "{{ __retention_duty.share }}"
        orphans: "{{ retention_orphans }}"
        threads: "{{ retention_log_threads }}"
        verified: true
      when: __retention_duty.share is defined
      register: __retention_logs
      changed_when: __retention_logs is changed and __retention_for_status is not defined
      failed_when: false

    - name: Remove logs on S3
      airflow_ops.toolkit.airflow_log_cleanup:
        <<: *policy
        selection: "{{ __retention_duty.selection }}"
        store: remote
        orphans: "{{ retention_orphans }}"
        verified: true
      when: __retention_duty.remote | default(false)
      register: __retention_remote
      changed_when: __retention_remote is changed and __retention_for_status is not defined
      failed_when: false

- name: Find the runs whose logs are gone everywhere  # noqa: run-once[task]
  airflow_ops.toolkit.retention_fleet:
    step: rows
  run_once: true
  register: __retention_row_duties

- name: Remove rows
  airflow_ops.toolkit.airflow_db_cleanup:
    <<: *policy
    selection: "{{ __retention_row_duties.duties[inventory_hostname].selection }}"
    archive_dir: "{{ __retention_archive_dir }}"
    connections: "{{ retention_connections }}"
    skip_fk_triggers: "{{ retention_skip_fk_triggers }}"
    drop_leftovers: "{{ retention_drop_leftovers }}"
  when: __retention_row_duties.duties[inventory_hostname].selection is defined
  register: __retention_rows
  changed_when: __retention_rows is changed and __retention_for_status is not defined
  failed_when: false

- name: Add up the results  # noqa: run-once[task]
  airflow_ops.toolkit.retention_fleet:
    step: report
  run_once: true
  register: __retention_reports

- name: Report
  when: __retention_reports.duties[inventory_hostname].summary is defined
  block:
    - name: Leave the figures in retention_report
      ansible.builtin.set_fact:
        retention_report: "{{ __retention_reports.duties[inventory_hostname] }}"

    - name: Summary
      ansible.builtin.debug:
        msg: "{{ retention_report.summary }}"
      when: __retention_for_status is not defined

    - name: Fail for what could not be removed
      ansible.builtin.fail:
        msg: "{{ retention_report.problems | join(' ') }}"
      when: retention_report.problems | length > 0
