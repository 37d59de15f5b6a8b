"""The runs that stay whatever their age, because Airflow still reads them or a rule asks for them."""

from __future__ import annotations

from typing import Iterator, NamedTuple

from ..metadata.database import Database
from ..metadata.schema import Schema
from ..metadata.sql import among
from .policy import Policy
from .runs import RunSql


class Newest(NamedTuple):
    reason: str
    condition: str
    order: str


class Anchors:
    def __init__(self, db: Database, schema: Schema, policy: Policy) -> None:
        self._db, self._schema, self._policy = db, schema, policy
        self._sql = RunSql(db, schema)

    def find(self, dags: str = "1=1") -> dict[int, str]:
        """The reason by run id, for the DAGs that meet a condition on `r`."""
        reasons: dict[int, str] = {}
        for source in (self._newest, self._partitions, self._predecessors, self._backfills, self._last_few):
            for run, reason in source(dags):
                reasons.setdefault(run, reason)
        return reasons

    def _newest(self, dags: str) -> Iterator[tuple[int, str]]:
        sql = self._sql
        orders = dict.fromkeys([sql.logical, sql.date])
        kinds = [
            Newest("the scheduler resumes from it", "r.run_type IN ('scheduled', 'backfill')", sql.logical),
            *(Newest("newest run of its DAG", "1=1", order) for order in orders),
            *(Newest("newest success of its DAG", "r.state = 'success'", order) for order in orders),
            Newest("newest run that an event triggered", among("r.run_type", _EVENT_RUN_TYPES), sql.date),
        ]
        newest = ", ".join(
            f"max(CASE WHEN {kind.condition} THEN {kind.order} END) AS m{index}" for index, kind in enumerate(kinds)
        )
        which = " ".join(
            f"WHEN {kind.order} = g.m{index} AND {kind.condition} THEN {index}" for index, kind in enumerate(kinds)
        )
        for run, index in self._db.stream(
            f"""SELECT r.id, CASE {which} END FROM {sql.runs}
                JOIN (SELECT r.dag_id, {newest} FROM {sql.runs} WHERE {dags} GROUP BY r.dag_id) g ON g.dag_id = r.dag_id
                WHERE {dags} AND CASE {which} END IS NOT NULL"""
        ):
            yield run, kinds[index].reason

    def _partitions(self, dags: str) -> Iterator[tuple[int, str]]:
        if "partition_date" in self._sql.run:
            order = "r.partition_date IS NULL, r.partition_date DESC, r.run_after DESC"
            for run in self._first(1, f"{dags} AND r.partition_key IS NOT NULL", "r.dag_id, r.run_type", order):
                yield run, "the scheduler resumes from it"

    def _predecessors(self, dags: str) -> Iterator[tuple[int, str]]:
        """depends_on_past reads the nearest earlier run: with catchup one that is not manual, else any."""
        sql = self._sql
        date = sql.logical_column
        nearest = ", ".join(
            f"""(SELECT p.id FROM {sql.run.sql} p WHERE p.dag_id = r.dag_id AND p.{date} < r.{date} AND {kind}
                 ORDER BY p.{date} DESC LIMIT 1)"""
            for kind in ("1=1", "p.run_type <> 'manual'")
        )
        for pair in self._db.stream(f"SELECT {nearest} FROM {sql.runs} WHERE {sql.unfinished} AND {dags}"):
            yield from ((run, "an unfinished run follows it") for run in pair if run is not None)

    def _backfills(self, dags: str) -> Iterator[tuple[int, str]]:
        if "backfill" in self._schema:
            live = f"SELECT id FROM {self._schema['backfill'].sql} WHERE completed_at IS NULL"
            for backfill in self._db.column(live):
                linked = f"SELECT dag_run_id FROM {self._schema['backfill_dag_run'].sql} WHERE backfill_id = {backfill}"
                condition = f"{dags} AND (r.backfill_id = {backfill} OR r.id IN ({linked}))"
                for run in self._db.column(f"SELECT r.id FROM {self._sql.runs} WHERE {condition}"):
                    yield run, "its backfill is not complete"

    def _last_few(self, dags: str) -> Iterator[tuple[int, str]]:
        rules = [rule for rule in self._policy.rules if rule.keep_last]
        dag_ids = self._db.column(f"SELECT DISTINCT r.dag_id FROM {self._sql.runs} WHERE {dags}") if rules else []
        for rule in rules:
            outcome = among("r.state", [rule.state]) if rule.state else self._sql.finished
            condition = f"{outcome} AND {among('r.dag_id', filter(rule.covers, dag_ids))}"
            for run in self._first(rule.keep_last, condition, "r.dag_id", f"{self._sql.date} DESC, r.id DESC"):
                yield run, "keep_last"

    def _first(self, count: int, condition: str, group: str, order: str) -> list[int]:
        return self._db.column(
            f"""SELECT id FROM (SELECT r.id, row_number() OVER (PARTITION BY {group} ORDER BY {order}) AS place
                                FROM {self._sql.runs} WHERE {condition}) ranked WHERE place <= {count}"""
        )


_EVENT_RUN_TYPES = ("dataset_triggered", "asset_triggered")
