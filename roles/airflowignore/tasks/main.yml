---
- name: Check and write .airflowignore
  airflow_ops.toolkit.airflow_ignore:
    patterns: "{{ airflowignore_patterns }}"
    hidden_dags: "{{ airflowignore_hidden_dags }}"
    propose: "{{ airflowignore_propose }}"
    apply_proposals: "{{ airflowignore_apply_proposals }}"
    syntax: "{{ airflowignore_syntax | default(omit, true) }}"
    template: "{{ lookup('ansible.builtin.file', role_path ~ '/templates/airflowignore.j2', rstrip=false) }}"
  when: airflow_mwaa_environment is not defined
  register: __airflowignore_host

- name: Check and upload the MWAA environment's .airflowignore
  airflow_ops.toolkit.airflow_mwaa_ignore:
    name: "{{ airflow_mwaa_environment }}"
    aws_region: "{{ airflow_mwaa_region | default(omit) }}"
    aws_profile: "{{ airflow_mwaa_aws_profile | default(omit) }}"
    aws_endpoint_url: "{{ airflow_mwaa_endpoint_url | default(omit) }}"
    patterns: "{{ airflowignore_patterns }}"
    hidden_dags: "{{ airflowignore_hidden_dags }}"
    propose: "{{ airflowignore_propose }}"
    apply_proposals: "{{ airflowignore_apply_proposals }}"
    syntax: "{{ airflowignore_syntax | default(omit, true) }}"
    template: "{{ lookup('ansible.builtin.file', role_path ~ '/templates/airflowignore.j2', rstrip=false) }}"
  when: airflow_mwaa_environment is defined
  register: __airflowignore_mwaa

- name: Keep the result
  ansible.builtin.set_fact:
    airflowignore_result: "{{ __airflowignore_host if __airflowignore_mwaa is skipped else __airflowignore_mwaa }}"

- name: Summarise .airflowignore
  ansible.builtin.debug:
    msg: "{{ airflowignore_result.summary }}"
