"""The one selection of runs that drives both logs and rows."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from ..metadata.database import Database
from ..metadata.schema import Schema
from ..metadata.sql import any_of
from ..process import Json
from . import events
from .anchors import Anchors
from .ids import Ids
from .policy import NEVER, Policy
from .runs import RunSql

_IDS_PER_QUERY = 100_000


@dataclass
class Selection:
    database: str
    now: datetime
    policy: str
    runs: Ids  # lose their logs, then their rows
    log_runs: Ids  # lose only their logs
    unfinished: Ids
    newest_id: int
    kept: dict[str, int]  # how many runs past the cutoff stay, by reason
    rehearsed: bool = False  # the logs were only counted, in check mode

    def pack(self) -> Json:
        packed = {name: value.pack() for name, value in vars(self).items() if isinstance(value, Ids)}
        return {**vars(self), **packed, "now": self.now.isoformat()}

    @classmethod
    def unpack(cls, packed: Json) -> Selection:
        ids = {name: Ids.unpack(packed[name]) for name in ("runs", "log_runs", "unfinished")}
        return cls(**{**packed, **ids, "now": datetime.fromisoformat(packed["now"])})


def select(db: Database, schema: Schema, policy: Policy) -> Selection:
    sql = RunSql(db, schema)
    cutoffs = policy.all_cutoffs
    past_a_cutoff = sql.quiet_since(cutoffs[-1])
    # A run's age is given as the index of the first cutoff that it is older than.
    age = " ".join(f"WHEN {sql.quiet_since(cutoff)} THEN {index}" for index, cutoff in enumerate(cutoffs))
    touched = [f"WHEN {sql.task_touched_since(cutoff)} THEN {index + 1}" for index, cutoff in enumerate(cutoffs)]
    active = len(cutoffs) + 1
    task_age = " ".join([f"WHEN {sql.task_active} THEN {active}", *reversed(touched)])

    newest_id = db.value(f"SELECT max(r.id) FROM {sql.runs}") or 0
    unfinished = Ids(db.column(f"SELECT r.id FROM {sql.runs} WHERE {sql.unfinished}"))
    count, first, last = db.rows(f"SELECT count(*), min(r.id), max(r.id) FROM {sql.runs} WHERE {past_a_cutoff}")[0]
    anchors = Anchors(db, schema, policy).find() if count else {}
    runs: list[int] = []
    log_runs: list[int] = []
    kept: Counter[str] = Counter()
    while first is not None and first <= last:
        # By ids alone, since a planner cannot guess how many runs are past a cutoff.
        span = f"r.id BETWEEN {first} AND {min(first + _IDS_PER_QUERY - 1, last, newest_id)}"
        task_ages = dict(
            db.stream(
                f"""SELECT r.id, max(CASE {task_age} END) FROM {sql.with_tasks}
                    WHERE {span} AND {any_of(sql.task_active, sql.task_touched_since(cutoffs[0]))} GROUP BY r.id"""
            )
        )
        for run, dag_id, state, own_age in db.stream(
            f"SELECT r.id, r.dag_id, r.state, CASE {age} END FROM {sql.runs} WHERE {span} AND {past_a_cutoff}"
        ):
            whole_age = max(own_age, task_ages.get(run, 0))
            life = policy.cutoffs(dag_id, state)
            if state not in ("success", "failed"):
                reason = "not finished"
            elif whole_age >= len(cutoffs):
                reason = "a task is still active" if whole_age == active else "a task ran since the cutoff"
            elif run in anchors:
                reason = anchors[run]
            elif cutoffs[whole_age] <= life.rows:
                runs.append(run)
                continue
            else:
                reason = "a rule keeps it for ever" if life.rows == NEVER else "a rule keeps it longer"
                if cutoffs[whole_age] <= life.logs:
                    log_runs.append(run)
            if cutoffs[own_age] <= max(policy.cutoff, life.rows):
                kept[reason] += 1
        first = db.value(f"SELECT min(r.id) FROM {sql.runs} WHERE r.id >= {first + _IDS_PER_QUERY}")

    going = Ids(runs)
    tied = events.held_back(events.bundles(db, schema, policy), going) if runs else []
    kept[events.REASON] = len(tied)
    return Selection(
        schema.identity, policy.now, policy.digest, going.without(tied), Ids(log_runs), unfinished, newest_id, +kept
    )
