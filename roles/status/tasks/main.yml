---
- name: Rehearse a clean-up
  ansible.builtin.import_role:
    name: airflow_ops.toolkit.retention
    tasks_from: cleanup
  check_mode: true
  vars:
    __retention_for_status: true

- name: Describe the install
  when: __retention_reports.duties[inventory_hostname].summary is defined
  block:
    - name: Compare the settings with auto
      airflow_ops.toolkit.airflow_config:
        profile: auto
        options: "{{ scheduler_tuning_options | default({}) }}"
        cpu_budget: "{{ scheduler_tuning_cpu_budget | default(omit) }}"
        env_file: "{{ scheduler_tuning_env_file | default(omit) }}"
      check_mode: true
      diff: false
      register: __status_tuning
      changed_when: false
      failed_when: false

    - name: Status
      ansible.builtin.debug:
        msg: "{{ lookup('ansible.builtin.template', 'status.txt.j2').splitlines() }}"
