---
- name: Ask Airflow's timetables
  airflow_ops.toolkit.airflow_schedule_info:
    dag_id: "{{ schedule_dag_id | default(omit) }}"
    cron: "{{ schedule_cron | default(omit) }}"
    start: "{{ schedule_start | default(omit) }}"
    end: "{{ schedule_end | default(omit) }}"
    dag_timezone: "{{ schedule_dag_timezone | default(omit) }}"
    catchup: "{{ schedule_catchup | default(omit) }}"
    unpause: "{{ schedule_unpause | default(omit) }}"
    manual_run: "{{ schedule_manual_run | default(omit) }}"
    timezone: "{{ schedule_timezone | default(omit) }}"
    count: "{{ schedule_count | default(omit) }}"
    flood_runs: "{{ schedule_flood_runs | default(omit) }}"
    fail_on: "{{ schedule_fail_on | default(omit) }}"
    once_per_install: "{{ schedule_once_per_install | default(omit) }}"
  register: schedule_result
  # A failure that comes with a summary is raised after the summary.
  failed_when: schedule_result is failed and schedule_result.summary is not defined

- name: Summary
  ansible.builtin.debug:
    msg: "{{ schedule_result.summary }}"
  when: schedule_result.summary is defined

- name: Fail on findings
  ansible.builtin.fail:
    msg: "{{ schedule_result.msg }}"
  when: schedule_result.summary is defined and schedule_result.msg is defined
