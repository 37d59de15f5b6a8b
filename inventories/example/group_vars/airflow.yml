---
airflow_user: airflow
airflow_home: /opt/airflow
airflow_env_file: /etc/default/airflow

retention_days: 30
retention_rules:
  - state: failed
    days: 90
  - keep_last: 3
retention_nightly: "02:30"

airflowignore_patterns: []
