---
- name: Backfill the range
  airflow_ops.toolkit.airflow_backfill:
    dag_id: "{{ backfill_dag_id }}"
    start: "{{ backfill_start }}"
    end: "{{ backfill_end }}"
    timezone: "{{ backfill_timezone | default(omit) }}"
    reset: "{{ backfill_reset | default(omit) }}"
    max_runs: "{{ backfill_max_runs | default(omit) }}"
    confirm: "{{ backfill_confirm | default(omit) }}"
    wait: "{{ backfill_wait | default(omit) }}"
    once_per_install: "{{ backfill_once_per_install | default(omit) }}"
  register: backfill_result
  # A failure that comes with a summary is raised after the summary.
  failed_when: backfill_result is failed and backfill_result.summary is not defined

- name: Summary
  ansible.builtin.debug:
    msg: "{{ backfill_result.summary }}"
  when: backfill_result.summary is defined

- name: Fail if the backfill did
  ansible.builtin.fail:
    msg: "{{ backfill_result.msg }}"
  when: backfill_result.summary is defined and backfill_result.msg is defined
