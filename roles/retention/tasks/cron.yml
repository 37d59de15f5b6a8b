---
- name: Keep the line in the user's crontab
  ansible.builtin.cron:
    name: "{{ __retention_job.name }}"
    state: "{{ 'absent' if retention_nightly_remove | bool else 'present' }}"
    hour: "{{ __retention_job.hour | default(0) | string }}"
    minute: "{{ __retention_job.minute | default(0) | string }}"
    job: "{{ __retention_job.cron_line | default(omit) }}"
