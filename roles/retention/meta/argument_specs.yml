---
argument_specs:
  main:
    short_description: Remove old Airflow logs, then their rows
    options: &options
      retention_days:
        description: Days without activity after which a run goes. 30 unless retention_before is set.
        type: raw
      retention_before:
        description: The cutoff as a past date or time, in place of retention_days.
        type: raw
      retention_rules:
        description: Other lives for some DAGs or outcomes. The longest matching life wins.
        type: list
      retention_orphans:
        description: Also remove old logs whose rows something else has deleted.
        type: bool
      retention_rows_only:
        description: Remove rows without regard to log files, for a site that has none.
        type: bool
      retention_remote_logs:
        description: Also remove the logs on S3.
        type: bool
      retention_archive_dir:
        description: Write every row here before its deletion commits.
        type: path
      retention_restore_dags:
        description: DAG ids or patterns for restore.yml. By default everything.
        type: raw
      retention_drop_leftovers:
        description: Drop the copy tables that `airflow db clean` left.
        type: bool
      retention_max_minutes:
        description: The time budget. The next run carries on.
        type: raw
      retention_pause_seconds:
        description: Wait this long after each batch.
        type: raw
      retention_log_threads:
        description: File calls under way at once on each host. 128 by default.
        type: raw
      retention_connections:
        description: Connections that delete at once. 2 by default.
        type: raw
      retention_skip_fk_triggers:
        description: On PostgreSQL, carry out the foreign keys' rules by hand and skip their triggers.
        type: bool
      retention_nightly:
        description: Install the nightly job at this time of day, such as '02:30'.
        type: raw
      retention_nightly_remove:
        description: Remove the nightly job.
        type: bool
      retention_nightly_timer:
        description: What starts the job. `auto` is systemd where it runs, else cron.
        type: str
        choices: [auto, systemd, cron]
      retention_nightly_email:
        description: Addresses to tell when the job fails.
        type: list
      retention_nightly_metrics_file:
        description: A .prom file for the node exporter's textfile collector.
        type: path
      retention_nightly_dir:
        description: Where the job's files go. By default ~/.local/share/airflow_ops.
        type: path
      retention_nightly_unit_dir:
        description: Where its systemd units go.
        type: path
      retention_foreign_variables:
        description: Variables that look like this role's but belong to something else.
        type: list
  restore:
    short_description: Put archived rows back
    options: *options
  nightly:
    short_description: Install or remove the nightly job, without cleaning now
    options: *options
