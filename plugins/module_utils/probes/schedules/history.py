"""What the metadata database says about DAGs and their runs. Reads only."""

from __future__ import annotations

from contextlib import closing
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from ...errors import ToolkitError
from ...install.install import Install
from ...metadata.connection import connect, first_line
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
        self._kind, self._connection = connect(install)
        self.is_airflow_3 = install.catalog.version >= (3,)
        self._date = "logical_date" if self.is_airflow_3 else "execution_date"
        if self._kind == "mysql":
            self._rows("SET time_zone = '+00:00'")
        elif self._kind == "postgresql" and install.database_schema:
            self._rows("SELECT set_config('search_path', quote_ident(?), false)", install.database_schema)

    def close(self) -> None:
        self._connection.close()

    def dags(self) -> dict[str, Registered]:
        columns = "NOT is_stale, relative_fileloc" if self.is_airflow_3 else "is_active, NULL"
        rows = self._rows(f"SELECT dag_id, is_paused, fileloc, {columns} FROM dag")
        return {row[0]: Registered(bool(row[1]), row[2] or "", bool(row[3]), row[4]) for row in rows}

    def last_run(self, dag_id: str) -> Run | None:
        """The run that the scheduler carries on from."""
        due = "run_after" if self.is_airflow_3 else "data_interval_end"
        select = (
            f"SELECT {due}, data_interval_start, data_interval_end, {self._date} FROM dag_run "
            "WHERE dag_id = ? AND run_type IN ('scheduled', 'backfill')"
        )
        rows = self._rows(f"{select} AND {self._date} IS NOT NULL ORDER BY {self._date} DESC LIMIT 1", dag_id)
        if not rows and self.is_airflow_3:  # runs of a partitioned timetable have no logical date
            rows = self._rows(f"{select} ORDER BY run_after DESC LIMIT 1", dag_id)
        if not rows:
            return None
        after, start, end, logical_date = (value and _moment(value) for value in rows[0])
        return Run(after or logical_date, start or logical_date, end)

    def runs(self, dag_id: str, first: datetime, last: datetime) -> list[PastRun]:
        rows = self._rows(
            f"SELECT {self._date}, state, run_type FROM dag_run WHERE dag_id = ? AND {self._date} BETWEEN ? AND ? "
            f"ORDER BY {self._date}",
            *(dag_id, first, last),
        )
        return [PastRun(_moment(date), state, run_type) for date, state, run_type in rows]

    def newest_scheduled(self, dag_id: str) -> datetime | None:
        statement = f"SELECT MAX({self._date}) FROM dag_run WHERE dag_id = ? AND run_type = 'scheduled'"
        newest = self._rows(statement, dag_id)[0][0]
        return _moment(newest) if newest else None

    def ids_are_missing(self, dag_id: str) -> bool:
        """Runs are numbered as they are made, so a gap below the DAG's newest shows that some were deleted."""
        newest = self._rows("SELECT MAX(id) FROM dag_run WHERE dag_id = ?", dag_id)[0][0] or 0
        return bool(self._rows("SELECT COUNT(*) FROM dag_run WHERE id <= ?", newest)[0][0] < newest)

    def deleted_backfill_runs(self, dag_id: str) -> set[datetime]:
        """Airflow 3 keeps a backfill's link to a run after the run is gone."""
        if not self.is_airflow_3:
            return set()
        rows = self._rows(
            "SELECT link.logical_date FROM backfill_dag_run link JOIN backfill ON backfill.id = link.backfill_id "
            "WHERE backfill.dag_id = ? AND link.dag_run_id IS NULL AND link.exception_reason IS NULL",
            dag_id,
        )
        return {_moment(date) for (date,) in rows if date}

    def open_backfill(self, dag_id: str) -> int | None:
        """How many unfinished runs Airflow 3's open backfill of the DAG has; None if there is no such backfill."""
        rows = self._rows(
            "SELECT COUNT(run.id) FROM backfill LEFT JOIN dag_run run ON run.backfill_id = backfill.id "
            "AND run.state IN ('queued', 'running') WHERE backfill.dag_id = ? AND backfill.completed_at IS NULL "
            "GROUP BY backfill.id",
            dag_id,
        )
        return int(rows[0][0]) if rows else None

    def job_is_alive(self, job_type: str, dag_id: str | None = None) -> bool:
        rows = self._rows(
            "SELECT dag_id FROM job WHERE job_type = ? AND state = 'running' AND latest_heartbeat > ?",
            *(job_type, datetime.now(UTC) - _SIGN_OF_LIFE),
        )
        return any(dag_id in (None, owner) for (owner,) in rows)

    def _rows(self, statement: str, *values: Any) -> list[Any]:
        if self._kind != "postgresql":
            values = tuple(f"{each:%Y-%m-%d %H:%M:%S.%f}" if isinstance(each, datetime) else each for each in values)
        try:
            with closing(self._connection.cursor()) as cursor:
                cursor.execute(statement if self._kind == "sqlite" else statement.replace("?", "%s"), values)
                return list(cursor.fetchall()) if cursor.description else []
        except Exception as error:
            raise ToolkitError(f"Cannot read Airflow's tables: {first_line(error)}") from None


def _moment(value: datetime | str) -> datetime:
    moment = datetime.fromisoformat(value) if isinstance(value, str) else value
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
