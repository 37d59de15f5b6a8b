---
dag_audit_report_dir: reports
dag_audit_memory_mb: 2048
dag_audit_min_seconds: 0.05
dag_audit_patch: true
dag_audit_schedules: true
dag_audit_fail_on: []
