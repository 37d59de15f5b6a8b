---
argument_specs:
  main:
    short_description: Shows when a DAG runs, or checks the schedules of all DAGs
    options:
      schedule_dag_id:
        description: The deployed DAG to explain.
        type: str
      schedule_cron:
        description: The what-if's schedule. A cron string, a preset such as V(@daily), or an interval such as V(90m).
        type: str
      schedule_start:
        description: The what-if's start date. A zone written after it becomes the DAG's zone.
        type: raw
      schedule_end:
        description: The what-if's end date.
        type: raw
      schedule_dag_timezone:
        description: The what-if DAG's zone. By default that of O(schedule_start), else Airflow's C(default_timezone).
        type: str
      schedule_catchup:
        description: By default the DAG's own, or for a what-if Airflow's C(catchup_by_default).
        type: bool
      schedule_unpause:
        description: When the DAG is switched on. By default now, or for a what-if its start date.
        type: raw
      schedule_manual_run:
        description: The date of a manual run to explain. By default O(schedule_unpause), else now.
        type: raw
      schedule_timezone:
        description: >-
          The team's zone, to show times in and to measure drift against. By default the DAG's zone, or when checking
          all DAGs Airflow's C(default_timezone).
        type: str
      schedule_count:
        description: How many runs to list, up to 1,000. By default 5.
        type: int
      schedule_flood_runs:
        description: A paused DAG is reported if unpausing would start more runs than this. By default 20.
        type: int
      schedule_fail_on:
        description: The kinds of finding that fail the task.
        type: list
        elements: str
        choices: [any, moving_start, catchup_flood, clock_change, naive_date, utc_drift, airflow3_shift, unchecked]
      schedule_once_per_install:
        description: >-
          Whether to skip all hosts of the play but the first with each C(airflow_install). By default true.
        type: bool
