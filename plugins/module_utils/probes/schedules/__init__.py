"""What Airflow's timetables say about a DAG. Shared by the schedule job and the audit."""
