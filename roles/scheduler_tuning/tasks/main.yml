---
- name: Tune the host's settings
  airflow_ops.toolkit.airflow_config:
    profile: "{{ scheduler_tuning_profile }}"
    options: "{{ scheduler_tuning_options }}"
    custom_options: "{{ scheduler_tuning_custom_options }}"
    cpu_budget: "{{ scheduler_tuning_cpu_budget }}"
    workload: "{{ airflowignore_result.workload | default(omit, true) }}"
    env_file: "{{ scheduler_tuning_env_file | default(omit) }}"
    config_template: "{{ lookup('ansible.builtin.file', role_path ~ '/templates/airflow.cfg.j2', rstrip=false) }}"
    env_template: "{{ lookup('ansible.builtin.file', role_path ~ '/templates/airflow.env.j2', rstrip=false) }}"
  when: airflow_mwaa_environment is not defined
  register: __scheduler_tuning_host

- name: Tune the MWAA environment's options
  airflow_ops.toolkit.airflow_mwaa_config:
    name: "{{ airflow_mwaa_environment }}"
    aws_region: "{{ airflow_mwaa_region | default(omit) }}"
    aws_profile: "{{ airflow_mwaa_aws_profile | default(omit) }}"
    aws_endpoint_url: "{{ airflow_mwaa_endpoint_url | default(omit) }}"
    profile: "{{ scheduler_tuning_profile }}"
    options: "{{ scheduler_tuning_options }}"
    custom_options: "{{ scheduler_tuning_custom_options }}"
    cpu_budget: "{{ scheduler_tuning_cpu_budget }}"
    workload: "{{ airflowignore_result.workload | default(omit, true) }}"
    wait_timeout: "{{ scheduler_tuning_mwaa_wait_timeout }}"
    poll_interval: "{{ scheduler_tuning_mwaa_poll_interval }}"
  when: airflow_mwaa_environment is defined
  register: __scheduler_tuning_mwaa

- name: Keep the result
  ansible.builtin.set_fact:
    scheduler_tuning_result: >-
      {{ __scheduler_tuning_host | combine({'restart_due': __scheduler_tuning_due | bool})
         if __scheduler_tuning_mwaa is skipped else __scheduler_tuning_mwaa }}
  vars:
    # A host that shares its file finds nothing left to change if another was first.
    __scheduler_tuning_due: >-
      {{ __scheduler_tuning_host.restart_due | default(false) or __scheduler_tuning_host.file_mark | default('') in __scheduler_tuning_changed }}
    __scheduler_tuning_changed: >-
      {{ ansible_play_hosts_all | map('extract', hostvars) | map(attribute='__scheduler_tuning_host', default={})
         | selectattr('restart_due', 'true') | map(attribute='file_mark') | select | list }}
  changed_when: __scheduler_tuning_services | length > 0 and scheduler_tuning_result.restart_due | default(false)
  notify: Restart Airflow's services

- name: Summarise the settings
  ansible.builtin.debug:
    msg: "{{ scheduler_tuning_result.summary + ([__scheduler_tuning_restart] if scheduler_tuning_result.restart_due | default(false) else []) }}"
  vars:
    __scheduler_tuning_restart: >-
      {{ 'To be restarted, one host at a time: ' ~ __scheduler_tuning_services | join(', ') ~ '.'
         if __scheduler_tuning_services else
         'A restart is due: Airflow reads its settings only at start. No scheduler_tuning_services are named.' }}
