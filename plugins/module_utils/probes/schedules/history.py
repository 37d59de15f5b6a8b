"""What the metadata database says about DAGs and their runs. Reads only."""

from __future__ import annotations

from datetime import datetime, timedelta
from typing import NamedTuple

from ...install.install import Install
from ...metadata.database import Database, as_utc
from ...metadata.schema import Schema
from ...metadata.sql import bind
from .timetables import Run
from .zones import UTC

_SIGN_OF_LIFE = timedelta(minutes=2)


class Registered(NamedTuple):
    paused: bool
    file: str
    active: bool
    # The path inside its bundle, on Airflow 3.
    relative_file: str | None


class PastRun(NamedTuple):
    logical_date: datetime
    state: str
    run_type: str


class History:
    def __init__(self, install: Install) -> None:
        self._db = Database(install)
        self._schema = Schema(self._db, install.database_schema)
        self._runs = self._schema["dag_run"].sql
        self.is_airflow_3 = "run_after" in self._schema["dag_run"]
        self._date = "logical_date" if self.is_airflow_3 else "execution_date"

    def close(self) -> None:
        self._db.close()

    def dags(self) -> dict[str, Registered]:
        columns = "NOT is_stale, relative_fileloc" if self.is_airflow_3 else "is_active, NULL"
        rows = self._db.rows(f"SELECT dag_id, is_paused, fileloc, {columns} FROM {self._schema['dag'].sql}")
        return {row[0]: Registered(bool(row[1]), row[2] or "", bool(row[3]), row[4]) for row in rows}

    def last_run(self, dag_id: str) -> Run | None:
        """The run that the scheduler carries on from."""
        due = "run_after" if self.is_airflow_3 else "data_interval_end"
        select = (
            f"SELECT {due}, data_interval_start, data_interval_end, {self._date} {self._runs_of(dag_id)} "
            "AND run_type IN ('scheduled', 'backfill')"
        )
        rows = self._db.rows(f"{select} AND {self._date} IS NOT NULL ORDER BY {self._date} DESC LIMIT 1")
        if not rows and self.is_airflow_3:  # runs of a partitioned timetable have no logical date
            rows = self._db.rows(f"{select} ORDER BY run_after DESC LIMIT 1")
        if not rows:
            return None
        after, start, end, logical_date = (value and as_utc(value) for value in rows[0])
        return Run(after or logical_date, start or logical_date, end)

    def runs(self, dag_id: str, first: datetime, last: datetime) -> list[PastRun]:
        within = f"{self._date} BETWEEN {self._db.dialect.time(first)} AND {self._db.dialect.time(last)}"
        rows = self._db.rows(f"SELECT {self._date}, state, run_type {self._runs_of(dag_id)} AND {within} ORDER BY 1")
        return [PastRun(as_utc(date), state, run_type) for date, state, run_type in rows]

    def newest_scheduled(self, dag_id: str) -> datetime | None:
        newest = self._db.value(f"SELECT MAX({self._date}) {self._runs_of(dag_id)} AND run_type = 'scheduled'")
        return as_utc(newest) if newest else None

    def ids_are_missing(self, dag_id: str) -> bool:
        """Runs are numbered as they are made, so a gap below the DAG's newest shows that some were deleted."""
        newest = int(self._db.value(f"SELECT MAX(id) {self._runs_of(dag_id)}") or 0)
        return int(self._db.value(f"SELECT COUNT(*) FROM {self._runs} WHERE id <= {newest}")) < newest

    def deleted_backfill_runs(self, dag_id: str) -> set[datetime]:
        """Airflow 3 keeps a backfill's link to a run after the run is gone."""
        if not self.is_airflow_3:
            return set()
        dates = self._db.column(
            f"SELECT link.logical_date FROM {self._schema['backfill_dag_run'].sql} link "
            f"JOIN {self._schema['backfill'].sql} b ON b.id = link.backfill_id "
            f"WHERE b.dag_id = {bind(dag_id)} AND link.dag_run_id IS NULL AND link.exception_reason IS NULL"
        )
        return {as_utc(date) for date in dates if date}

    def open_backfill(self, dag_id: str) -> int | None:
        """How many unfinished runs Airflow 3's open backfill of the DAG has; None if there is no such backfill."""
        unfinished: int | None = self._db.value(
            f"SELECT COUNT(run.id) FROM {self._schema['backfill'].sql} b "
            f"LEFT JOIN {self._runs} run ON run.backfill_id = b.id AND run.state IN ('queued', 'running') "
            f"WHERE b.dag_id = {bind(dag_id)} AND b.completed_at IS NULL GROUP BY b.id"
        )
        return unfinished

    def job_is_alive(self, job_type: str, dag_id: str | None = None) -> bool:
        owners = self._db.column(
            f"SELECT dag_id FROM {self._schema['job'].sql} WHERE job_type = {bind(job_type)} AND state = 'running' "
            f"AND latest_heartbeat > {self._db.dialect.time(datetime.now(UTC) - _SIGN_OF_LIFE)}"
        )
        return any(dag_id in (None, owner) for owner in owners)

    def _runs_of(self, dag_id: str) -> str:
        return f"FROM {self._runs} WHERE dag_id = {bind(dag_id)}"
