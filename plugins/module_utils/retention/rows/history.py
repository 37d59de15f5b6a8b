"""History that does not hang on a run by a foreign key: which tables, how old a row is, and what keeps it."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Callable, Container, Iterator

from ...metadata.database import Database
from ...metadata.schema import Table
from ...metadata.sql import all_of, among, any_of, bind, first_of, rows_among
from .. import events
from ..context import Context


@dataclass
class History:
    table: Table
    times: list[str]
    dag_column: str | None = None
    # What else the row `h` must meet in order to go.
    condition: str = ""
    # By table, the joins from `h` to the runs `r` that use it. It stays while one of them does.
    users: dict[str, list[str]] = field(default_factory=dict)
    # A user's column that holds the row's key, so that its index can be given the same range.
    user_column: str | None = None
    # How old a row must be whatever the cutoff.
    least_age: timedelta = timedelta(0)

    @property
    def cursor(self) -> str:
        return self.table.key[0] if len(self.table.key) == 1 else self.times[0]


def histories(context: Context) -> Iterator[History]:
    """In the order in which they can go. A table that this release lacks is skipped."""
    schema, sql = context.schema, context.sql
    run = f"JOIN {sql.runs} ON"
    task_and_run = f"JOIN {sql.task.sql} t ON {{}} {run} {sql.task_of_run}"

    def history(name: str, times: str, dag_column: str | None = None, **rest: Any) -> Iterator[History]:
        if name in schema and schema[name].having(*times.split()):
            yield History(schema[name], schema[name].having(*times.split()), dag_column, **rest)

    if "log" in schema:
        log = schema["log"]
        by_date = [f"r.dag_id = h.dag_id AND {sql.logical} = h.{name}" for name in log.having(sql.logical_column)]
        by_id = ["r.dag_id = h.dag_id AND r.run_id = h.run_id"] if "run_id" in log else []
        joins = [*by_id, *(f"{join} AND h.run_id IS NULL" if by_id else join for join in by_date)]
        yield from history("log", "dttm", "dag_id", users={"dag_run": [f"{run} {join}" for join in joins]})
    job_users = {"task_instance": [task_and_run.format("t.job_id = h.id")]} if "job_id" in sql.task else {}
    job_times = "latest_heartbeat end_date start_date"
    # A scheduler that loses its row between two heartbeats crashes.
    alive = timedelta(days=1)
    yield from history("job", job_times, "dag_id", users=job_users, user_column="t.job_id", least_age=alive)
    no_run = f"NOT EXISTS (SELECT 1 FROM {sql.runs} WHERE r.dag_id = h.dag_id AND {sql.logical} = h.execution_date)"
    yield from history("sla_miss", "timestamp", "dag_id", condition=no_run)

    for noun in ("dataset", "asset"):
        if f"{noun}_event" in schema:
            link = f"dagrun_{noun}_event"
            unread = events.no_longer_read(context.db, schema, noun)
            if events.go_with_their_runs(schema):
                unread += f" AND NOT EXISTS (SELECT 1 FROM {schema[link].sql} l WHERE l.event_id = h.id)"
            consumers = {link: [f"JOIN {schema[link].sql} l ON l.event_id = h.id {run} r.id = l.dag_run_id"]}
            yield from history(f"{noun}_event", "timestamp", "source_dag_id", condition=unread, users=consumers)
    members = {"dag_run": [f"{run} r.backfill_id = h.id"]}
    yield from history("backfill", "completed_at", "dag_id", users=members)
    if "dag_version" in schema:
        superseded = f"""EXISTS (SELECT 1 FROM {schema["dag_version"].sql} n WHERE n.dag_id = h.dag_id
                                 AND n.version_number > h.version_number AND n.created_at >= h.created_at)"""
        users = {
            "dag_run": [f"{run} r.created_dag_version_id = h.id"],
            "task_instance": [task_and_run.format("t.dag_version_id = h.id")],
        }
        yield from history("dag_version", "created_at", "dag_id", condition=superseded, users=users)
    if "callback" in schema:
        deadline = schema["deadline"].sql
        yield from history(
            "callback",
            "created_at",
            condition=f"""h.state IN ('success', 'failed', 'scheduled') AND NOT EXISTS (
                SELECT 1 FROM {deadline} d WHERE d.callback_id = h.id AND d.dagrun_id IS NULL)""",
            users={"deadline": [f"JOIN {deadline} d ON d.callback_id = h.id {run} r.id = d.dagrun_id"]},
        )
    if "partitioned_asset_key_log" in schema:
        partition = f"{schema['asset_partition_dag_run'].sql} p"
        its_own = "p.id = h.asset_partition_dag_run_id"
        yield from history(
            "partitioned_asset_key_log",
            "created_at",
            "target_dag_id",
            condition=f"NOT EXISTS (SELECT 1 FROM {partition} WHERE {its_own} AND p.created_dag_run_id IS NULL)",
            users={"asset_partition_dag_run": [f"JOIN {partition} ON {its_own} {run} r.id = p.created_dag_run_id"]},
        )
    yield from history("session", "expiry")
    yield from history("revoked_token", "exp")
    yield from history("celery_taskmeta", "date_done")
    yield from history("celery_tasksetmeta", "date_done")


class Expiry:
    """Says which rows of one history table go."""

    def __init__(self, context: Context, history: History) -> None:
        self._context, self.history = context, history
        self._dialect = context.db.dialect
        self.key = self._dialect.quote(history.cursor)
        self.source = f"{history.table.sql} h"

    def older_than(self, cutoff: datetime, alias: str = "h.") -> str:
        time = first_of(*(alias + self._dialect.quote(column) for column in self.history.times))
        latest = self._context.policy.now - self.history.least_age
        return f"{time} < {self._dialect.time(min(cutoff, latest))}"

    def between(self, after: Any, last: Any, column: str) -> str:
        bounds = ((">", after), ("<=", last))
        return all_of(*(f"{column} {sign} {bind(value)}" for sign, value in bounds if value is not None))

    def condition(self, db: Database, after: Any, last: Any, gone: Container[int]) -> str:
        """For one range of keys, on bare column names. `gone` holds the runs that check mode has only counted."""
        history = self.history
        in_range = self.between(after, last, f"h.{self.key}")
        ages = self._ages(db, in_range)
        candidate = all_of(in_range, ages("h."), history.condition)
        user_range = self.between(after, last, history.user_column) if history.user_column else ""
        spared = {
            key
            for joins in history.users.values()
            for join in joins
            for key, run in db.stream(
                f"SELECT DISTINCT h.{self.key}, r.id FROM {self.source} {join} WHERE {all_of(candidate, user_range)}"
            )
            if run not in gone
        }
        if history.condition:
            columns = [self._dialect.quote(column) for column in history.table.key]
            found = db.rows(f"SELECT {', '.join('h.' + name for name in columns)} FROM {self.source} WHERE {candidate}")
            return rows_among(columns, (row for row in found if row[0] not in spared))
        return all_of(self.between(after, last, self.key), ages(""), f"NOT ({among(self.key, spared)})")

    def _ages(self, db: Database, in_range: str) -> Callable[[str], str]:
        policy, column = self._context.policy, self.history.dag_column
        no_dag = policy.cutoffs(None, None).rows
        if not column or not any(rule.dags or rule.exceptions for rule in policy.rules):
            return lambda alias: self.older_than(no_dag, alias)
        dags: dict[datetime, list[str]] = defaultdict(list)
        for dag_id in db.column(f"SELECT DISTINCT h.{column} FROM {self.source} WHERE {in_range}"):
            if dag_id is not None:
                dags[policy.cutoffs(dag_id, None).rows].append(dag_id)
        return lambda alias: any_of(
            f"{alias}{column} IS NULL AND {self.older_than(no_dag, alias)}",
            *(f"{among(alias + column, ids)} AND {self.older_than(cutoff, alias)}" for cutoff, ids in dags.items()),
        )
