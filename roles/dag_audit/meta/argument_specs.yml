---
argument_specs:
  main:
    short_description: Find the lines that make DAG files slow to parse, and write the patch that fixes them
    options:
      dag_audit_report_dir:
        description: The controller's folder for the reports and the patch. An install with a name gets a subfolder.
        type: str
        default: reports
      dag_audit_timeout:
        description: Seconds after which a file is stopped. By default Airflow's C(dag_file_processor_timeout).
        type: float
      dag_audit_memory_mb:
        description: A file that takes this much more memory than Airflow itself is stopped.
        type: int
        default: 2048
      dag_audit_processes:
        description: Files parsed at once. By default Airflow's C(parsing_processes), and at most one a core.
        type: int
      dag_audit_min_seconds:
        description: An import or a line is reported if it costs at least this much.
        type: float
        default: 0.05
      dag_audit_patch:
        description: Whether to make and prove the patch.
        type: bool
        default: true
      dag_audit_schedules:
        description: Whether to check schedules too, under the C(schedule_*) variables of the schedule role.
        type: bool
        default: true
      dag_audit_max_seconds:
        description: The play fails if a file takes longer to parse.
        type: float
      dag_audit_max_calls:
        description: The play fails if a file makes more calls while it is parsed.
        type: int
      dag_audit_fail_on:
        description: Kinds of finding that fail the play.
        type: list
        elements: str
        choices: [failure, import, network, database, subprocess, variable, connection, code, print, unstable]
        default: []
