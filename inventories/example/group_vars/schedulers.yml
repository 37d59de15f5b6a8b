---
scheduler_tuning_services: [airflow-scheduler]
