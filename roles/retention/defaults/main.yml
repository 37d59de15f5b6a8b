---
# meta/argument_specs.yml describes each.
retention_days: null
retention_before: null
retention_rules: []
retention_orphans: false
retention_rows_only: false
retention_remote_logs: false
retention_archive_dir: null
retention_restore_dags: []
retention_drop_leftovers: false
retention_max_minutes: null
retention_pause_seconds: 0
retention_log_threads: null
retention_connections: null
retention_skip_fk_triggers: false
retention_nightly: false
retention_nightly_remove: false
retention_nightly_timer: auto
retention_nightly_email: []
retention_nightly_metrics_file: null
retention_nightly_dir: null
retention_nightly_unit_dir: /etc/systemd/system
retention_foreign_variables: []
