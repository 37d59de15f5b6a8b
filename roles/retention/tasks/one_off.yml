---
- name: Leave the nightly job as it is
  ansible.builtin.debug:
    msg: >-
      The nightly job was not installed or changed, since {{ __retention_start.for_one_run | join(', ') }} came with -e,
      for this run only. To give the job the same values, run nightly.yml with them.
