---
- name: Start
  ansible.builtin.import_tasks: start.yml

- name: Write the job's program and settings
  airflow_ops.toolkit.airflow_retention_job:
    state: "{{ 'absent' if retention_nightly_remove | bool else 'present' }}"
    at: "{{ retention_nightly }}"
    host: "{{ inventory_hostname }}"
    install: "{{ __retention_me.install }}"
    trims: "{{ __retention_me.is_last }}"
    one_of_several: "{{ not __retention_me.is_alone }}"
    folder: "{{ retention_nightly_dir or omit }}"
    email: "{{ retention_nightly_email or omit }}"
    metrics_file: "{{ retention_nightly_metrics_file or omit }}"
    days: "{{ retention_days }}"
    before: "{{ retention_before }}"
    rules: "{{ retention_rules }}"
    max_minutes: "{{ retention_max_minutes }}"
    pause_seconds: "{{ retention_pause_seconds }}"
    orphans: "{{ retention_orphans }}"
    threads: "{{ retention_log_threads }}"
    remote_logs: "{{ retention_remote_logs }}"
    rows_only: "{{ retention_rows_only }}"
    archive_dir: "{{ __retention_archive_dir }}"
    connections: "{{ retention_connections }}"
    skip_fk_triggers: "{{ retention_skip_fk_triggers }}"
    drop_leftovers: "{{ retention_drop_leftovers }}"
  register: __retention_job

- name: Start it every night
  ansible.builtin.include_tasks: "{{ __retention_timer_kind }}.yml"
  vars:
    __retention_usual_timer: "{{ 'systemd' if __retention_job.has_systemd else 'cron' }}"
    __retention_timer_kind: "{{ __retention_usual_timer if retention_nightly_timer == 'auto' else retention_nightly_timer }}"

- name: Summary of the nightly job
  ansible.builtin.debug:
    msg:
      - >-
        Runs at {{ '%02d:%02d' | format(__retention_job.hour, __retention_job.minute) }} as {{ __retention_job.user }}
        and removes logs{{ ' and rows' if __retention_me.is_last else '' }} older than {{ __retention_job.days }} days{{
        ', or as the rules say' if retention_rules else '' }}. To try it:
      - "{{ __retention_job.command | map('quote') | join(' ') }} --check"
  when: not retention_nightly_remove | bool
