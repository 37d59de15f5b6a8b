"""Generates weeks of history, rows and log files, for any release on any of the three databases."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

import sqlalchemy

_TIME = {
    "postgresql": "(TIMESTAMPTZ '{origin}+00' + ({seconds}) * INTERVAL '1 second')",
    "mysql": "(TIMESTAMP '{origin}' + INTERVAL ({seconds}) SECOND)",
    "sqlite": "strftime('%Y-%m-%d %H:%M:%S.000000', '{origin}', ({seconds}) || ' seconds')",
}
_ISO = {
    "postgresql": """to_char({} AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS+00:00')""",
    "mysql": "date_format({}, '%Y-%m-%dT%H:%i:%S+00:00')",
    "sqlite": "strftime('%Y-%m-%dT%H:%M:%S+00:00', {})",
}
# Ordered by time, as Airflow's version 7 UUIDs are.
_UUID = {
    "postgresql": "lpad(to_hex({}), 32, '0')::uuid",
    "mysql": "lpad(lower(hex({})), 32, '0')",
    "sqlite": "printf('%032x', {})",
}


def engine(url: str) -> sqlalchemy.Engine:
    zone = {"init_command": "SET time_zone = '+00:00'"} if url.startswith("mysql") else {}
    return sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool, connect_args=zone)


@dataclass
class History:
    """Each DAG runs at even intervals over the days that end at `until`."""

    dags: int
    runs: int  # of each DAG
    days: float
    tasks: int = 5
    mapped: bool = False  # the tasks are the indexes of one mapped task
    until: datetime = field(default_factory=lambda: datetime.now(timezone.utc).replace(microsecond=0))

    @property
    def step(self) -> int:
        return int(self.days * 86400 / self.runs)

    def date(self, number: int) -> datetime:
        """The logical date, and start, of each DAG's run of that number."""
        return self.until - timedelta(seconds=self.step * (self.runs - number) + 600)

    def cutoff(self, runs: int) -> datetime:
        """The cutoff before which each DAG has that many runs."""
        return self.date(runs) - timedelta(seconds=1)

    def log_paths(self, numbers: range, old_layout: bool = False) -> Iterator[str]:
        for number in numbers:
            ts = self.date(number).isoformat()
            for dag in range(self.dags):
                for task in range(self.tasks):
                    name = f"step_0/map_index={task}" if self.mapped else f"step_{task}"
                    current = f"dag_id=pipeline_{dag}/run_id=scheduled__{ts}/task_id={name}/attempt=1.log"
                    yield f"pipeline_{dag}/{name}/{ts}/1.log" if old_layout else current

    def write_logs(self, root: Path, numbers: range | None = None, old_layout: bool = False) -> None:
        for number in numbers or range(self.runs):
            written = (self.date(number).timestamp(),) * 2
            for relative in self.log_paths(range(number, number + 1), old_layout):
                write_log(f"{root}/{relative}", written)

    def write_rows(self, url: str) -> None:
        with engine(url).begin() as connection:
            _Writer(self, connection).write()


def write_log(path: str, times: tuple[float, float]) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        file.write(b"INFO - Task exited with return code 0\n")
    os.utime(path, times)


class _Writer:
    def __init__(self, history: History, connection: sqlalchemy.Connection) -> None:
        self._history, self._connection, self._kind = history, connection, connection.dialect.name
        self._inspector = sqlalchemy.inspect(connection)

    def write(self) -> None:
        history, kind = self._history, self._kind
        if kind == "mysql":
            self._run("SET cte_max_recursion_depth = 10000000, foreign_key_checks = 0")
        if kind == "postgresql":
            self._run("SET LOCAL session_replication_role = replica; SET LOCAL work_mem = '256MB'")
        most = max(history.dags, history.runs, history.tasks)
        count = f"WITH RECURSIVE up(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM up WHERE n < {most}) SELECT n FROM up"
        self._run(f"CREATE TABLE numbers AS {count}")
        self._write_dags()
        self._write_runs()
        self._write_tasks()
        self._run("DROP TABLE numbers")
        self._run("DROP TABLE generated_tasks")

    def _write_dags(self) -> None:
        each = f"numbers d WHERE d.n < {self._history.dags}"
        dag_id, born = self._join("'pipeline_'", "d.n"), self._time("0")
        zeros = "max_active_tasks concurrency max_active_runs max_consecutive_failed_dag_runs"
        noes = "is_subdag is_active has_task_concurrency_limits has_import_errors fail_fast exceeds_max_non_backfill"
        self._insert("dag_bundle", "numbers WHERE n = 0", name="'generated'")
        self._insert(
            "dag",
            each,
            dag_id=dag_id,
            bundle_name="'generated'",
            timetable_type="''",
            partition_mapper_info="'[]'",
            **dict.fromkeys(["is_paused", "is_stale"], "true"),
            **dict.fromkeys(zeros.split(), "0"),
            **dict.fromkeys(noes.split(), "false"),
        )
        self._insert(
            "dag_version",
            each,
            id=self._uuid("d.n + 1"),
            version_number="1",
            dag_id=dag_id,
            created_at=born,
            last_updated=born,
        )

    def _write_runs(self) -> None:
        history = self._history
        start, end = (
            self._time(f"r.n * {history.step}"),
            self._time(f"r.n * {history.step} + {min(history.step - 2, 300)}"),
        )
        dates = "execution_date logical_date run_after queued_at start_date data_interval_start data_interval_end"
        has_templates = self._inspector.has_table("log_template")
        self._insert(
            "dag_run",
            f"numbers r, numbers d WHERE r.n < {history.runs} AND d.n < {history.dags} ORDER BY r.n, d.n",
            dag_id=self._join("'pipeline_'", "d.n"),
            run_id=self._join("'scheduled__'", _ISO[self._kind].format(start)),
            run_type="'scheduled'",
            state="CASE WHEN (d.n + r.n) % 50 = 49 THEN 'failed' ELSE 'success' END",
            created_dag_version_id=self._uuid("d.n + 1"),
            log_template_id="(SELECT max(id) FROM log_template)" if has_templates else "NULL",
            **dict.fromkeys(dates.split(), start),
            **dict.fromkeys(["end_date", "created_at", "updated_at", "last_scheduling_decision"], end),
        )

    def _write_tasks(self) -> None:
        history = self._history
        columns = self._columns("dag_run")
        date = "r.logical_date" if "logical_date" in columns else "r.execution_date"
        version = "r.created_dag_version_id" if "created_dag_version_id" in columns else "NULL"
        task_id, index = ("'step_0'", "k.n") if history.mapped else (self._join("'step_'", "k.n"), "-1")
        self._run(
            f"""CREATE TEMPORARY TABLE generated_tasks AS
                SELECT 100000 + r.id * {history.tasks} + k.n AS number, r.id AS run, r.dag_id, r.run_id, k.n,
                       {date} AS dated, {version} AS version, r.start_date, r.end_date,
                       {task_id} AS task_id, {index} AS map_index,
                       CASE WHEN k.n = {history.tasks - 1} THEN r.state ELSE 'success' END AS state
                FROM dag_run r, numbers k WHERE r.dag_id LIKE 'pipeline%' AND k.n < {history.tasks}
                ORDER BY r.id, k.n"""
        )
        same = {name: name for name in ("dag_id", "task_id", "run_id", "map_index", "start_date", "end_date", "state")}
        same.update(
            execution_date="dated", logical_date="dated", try_number="1", hostname="'worker'", unixname="'airflow'"
        )
        ti, tasks = self._uuid("number"), "generated_tasks"
        if "job_id" in self._columns("task_instance"):
            job = {**same, "state": "'success'", "latest_heartbeat": "end_date"}
            self._insert("job", tasks, id="number", job_type="'LocalTaskJob'", **job)
            if self._kind == "postgresql":
                self._run("SELECT setval('job_id_seq', (SELECT max(id) FROM job))")
        self._insert(
            "task_instance",
            tasks,
            **same,
            id=ti,
            job_id="number",
            dag_version_id="version",
            region_id=self._uuid("0"),
            region_index="map_index",
            working_set="true",
            max_tries="2",
            duration="60.25",
            pool="'default_pool'",
            pool_slots="1",
            queue="'default'",
            priority_weight="1",
            operator="'PythonOperator'",
            queued_dttm="start_date",
            updated_at="end_date",
            task_display_name="task_id",
        )
        events = f"{tasks}, numbers e WHERE e.n < 2 ORDER BY number, e.n"
        event, when = (
            "CASE e.n WHEN 0 THEN 'running' ELSE state END",
            "CASE e.n WHEN 0 THEN start_date ELSE end_date END",
        )
        self._insert("log", events, **same, event=event, dttm=when, owner="'data'")
        xcom = {"dag_run_id": "run", "key": "'return_value'", "timestamp": "end_date", "value": """'{"rows": 12}'"""}
        self._insert("xcom", f"{tasks} WHERE n < 2", **same, **xcom)
        self._insert("xcom_v2", f"{tasks} WHERE n < 2", id=ti, task_instance_id=ti, **xcom)
        recent = f"{tasks} WHERE start_date > {self._time(str(history.step * history.runs - 2 * 86400))}"
        self._insert("rendered_task_instance_fields", recent, **same, rendered_fields="'{}'")
        self._insert("rtif_v2", recent, id=ti, task_instance_id=ti, rendered_fields="'{}'")

    def _insert(self, table: str, source: str, /, **values: str) -> None:
        """Leaves out the tables and columns that the release does not have."""
        if self._inspector.has_table(table):
            given = {name: values[name] for name in self._columns(table) if name in values}
            names = ", ".join(map(self._connection.dialect.identifier_preparer.quote_identifier, given))
            self._run(f"INSERT INTO {table} ({names}) SELECT {', '.join(given.values())} FROM {source}")

    def _columns(self, table: str) -> list[str]:
        return [column["name"] for column in self._inspector.get_columns(table)]

    def _run(self, statement: str) -> Any:
        return self._connection.execution_options(no_parameters=True).exec_driver_sql(statement)

    def _time(self, seconds: str) -> str:
        return _TIME[self._kind].format(origin=f"{self._history.date(0):%Y-%m-%d %H:%M:%S}", seconds=seconds)

    def _uuid(self, number: str) -> str:
        return _UUID[self._kind].format(number)

    def _join(self, *parts: str) -> str:
        return f"concat({', '.join(parts)})" if self._kind == "mysql" else " || ".join(parts)
