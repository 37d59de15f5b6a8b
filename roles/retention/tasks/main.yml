---
- name: Clean up
  ansible.builtin.import_tasks: cleanup.yml

- name: Set up the nightly job
  ansible.builtin.include_tasks: >-
    {{ 'one_off.yml' if __retention_start.for_one_run and not retention_nightly_remove | bool else 'nightly.yml' }}
  when: retention_nightly_remove | bool or retention_nightly | string | lower not in ['false', 'no', 'none', '']
