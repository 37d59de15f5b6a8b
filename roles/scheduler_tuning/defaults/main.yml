---
scheduler_tuning_profile: auto
scheduler_tuning_options: {}
scheduler_tuning_custom_options: {}
scheduler_tuning_cpu_budget: 5
scheduler_tuning_services: []
scheduler_tuning_service_manager: auto
scheduler_tuning_restart_become: true
scheduler_tuning_mwaa_wait_timeout: 3600
scheduler_tuning_mwaa_poll_interval: 30
