---
argument_specs:
  main:
    short_description: Backfills a range of a DAG's logical dates
    options:
      backfill_dag_id:
        description: The DAG.
        type: str
        required: true
      backfill_start:
        description: The first logical date. A date with no time means midnight.
        type: raw
        required: true
      backfill_end:
        description: The last logical date, which is included.
        type: raw
        required: true
      backfill_timezone:
        description: >-
          The zone of dates that name none. By default Airflow's C(default_timezone), as on its command line.
        type: str
      backfill_reset:
        description: V(true) runs finished runs again, and V(failed) only those that failed. By default false.
        type: raw
      backfill_max_runs:
        description: More runs than this need O(backfill_confirm). By default 100.
        type: int
      backfill_confirm:
        description: The explicit yes for more than O(backfill_max_runs) runs. By default false.
        type: bool
      backfill_wait:
        description: Whether to wait until the runs have ended. By default true.
        type: bool
      backfill_once_per_install:
        description: >-
          Whether to skip all hosts of the play but the first with each C(airflow_install). By default true.
        type: bool
