---
# Runs from a checkout, through scripts/demo. It names its own host, so no inventory can aim it at a real Airflow.
- name: Install Airflow 2.11 in .sandbox, run a DAG, and generate six weeks of history
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Refuse variables that would point elsewhere
      ansible.builtin.assert:
        that: query('ansible.builtin.varnames', '^airflow_') | length == 0
        fail_msg: The demo makes its own Airflow. Run it with no airflow_* variable set.

    - name: Build the sandbox
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, harness.demo]
        chdir: "{{ playbook_dir }}/.."
      register: sandbox
      changed_when: true

    - name: Add it as a host
      ansible.builtin.add_host:
        name: demo
        ansible_connection: local
        ansible_python_interpreter: "{{ ansible_playbook_python }}"
        airflow_install: demo
        airflow_home: "{{ built.airflow_home }}"
        airflow_python: "{{ built.airflow_python }}"
        airflow_env: "{{ built.airflow_env }}"
        retention_rules: [{state: failed, days: 90}]
        retention_archive_dir: "{{ built.airflow_home }}/archive"
        scheduler_tuning_cpu_budget: 0.5
        dag_audit_report_dir: "{{ built.airflow_home }}/reports"
        schedule_timezone: Australia/Melbourne
      vars:
        built: "{{ sandbox.stdout | from_json }}"

- name: A first look, with the dry run of a clean-up (status.yml)
  hosts: demo
  gather_facts: false
  roles:
    - airflow_ops.toolkit.status

- name: Keep 30 days, and failures for 90 (cleanup.yml)
  hosts: demo
  gather_facts: false
  roles:
    - airflow_ops.toolkit.retention

- name: Bring one DAG back from the archive (restore.yml)
  hosts: demo
  gather_facts: false
  tasks:
    - name: Restore
      ansible.builtin.import_role:
        name: airflow_ops.toolkit.retention
        tasks_from: restore
      vars:
        retention_restore_dags: pipeline_3

- name: What makes parsing slow, and mistakes in schedules (audit.yml)
  hosts: demo
  gather_facts: false
  roles:
    - airflow_ops.toolkit.dag_audit

- name: Parse less (tune.yml)
  hosts: demo
  gather_facts: false
  vars:
    airflowignore_apply_proposals: true
  roles:
    - airflow_ops.toolkit.airflowignore
    - airflow_ops.toolkit.scheduler_tuning

- name: A daily UTC schedule, seen from Melbourne across a clock change (schedule.yml)
  hosts: demo
  gather_facts: false
  roles:
    - role: airflow_ops.toolkit.schedule
      schedule_cron: "@daily"
      schedule_start: "2022-03-31"
      schedule_count: 4

- name: Both ends of a range count (backfill.yml --check)
  hosts: demo
  gather_facts: false
  check_mode: true
  roles:
    - role: airflow_ops.toolkit.backfill
      backfill_dag_id: report
      backfill_start: "2024-01-01 06:00"
      backfill_end: "2024-01-04 06:00"
