---
- name: Start
  ansible.builtin.import_tasks: start.yml

- name: Require an archive
  ansible.builtin.fail:
    msg: Set retention_archive_dir to the folder that the clean-up archived to.
  when: not retention_archive_dir

# The archive is on whichever host trimmed, and that changes as hosts are added.
- name: Restore rows
  airflow_ops.toolkit.airflow_db_restore:
    archive_dir: "{{ __retention_archive_dir }}"
    dags: "{{ retention_restore_dags }}"
  throttle: 1
  register: __retention_restore

- name: Summary
  ansible.builtin.debug:
    msg: "{{ __retention_restore.summary }}"
  when: __retention_restore.files > 0

- name: Fail if no host has the archive
  ansible.builtin.fail:
    msg: No host has archive files in {{ __retention_archive_dir }}.
  vars:
    __retention_files: >-
      {{ __retention_start.installs[__retention_me.install] | map('extract', hostvars)
         | map(attribute='__retention_restore.files', default=0) | sum }}
  when: __retention_me.is_last and __retention_files | int == 0
