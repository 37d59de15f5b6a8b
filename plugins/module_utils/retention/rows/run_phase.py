"""Removes the selected runs, each whole or not at all."""

from __future__ import annotations

import time
from functools import partial
from itertools import islice
from typing import Iterator, List, Sequence

from ...metadata.database import DatabaseError
from ...metadata.sql import among
from .. import events
from ..cascade import walk
from ..context import Context
from ..events import Bundle
from ..pace import Pace
from ..recheck import REVIVED, Recheck
from .batches import Batcher, TooBig
from .eraser import Eraser
from .tally import Tally

LOCKED = "another connection holds a lock on it"
FAILED = "its rows could not be deleted"

_MOST_RUNS, _MOST_TASKS = 2000, 10_000

Batch = List[Bundle]


class _TaskLocked(Exception):
    pass


def _halves(batch: Batch) -> list[Batch]:
    return [batch[: len(batch) // 2], batch[len(batch) // 2 :]] if len(batch) > 1 else []


class RunPhase:
    def __init__(self, context: Context, tally: Tally) -> None:
        self._context, self._tally, self._sql = context, tally, context.sql
        self._recheck = Recheck(context, context.selection)
        self._steps = walk(context.schema, "dag_run")
        self._batcher: Batcher[Batch] = Batcher(least=20, most=_MOST_RUNS, split=_halves)
        self._bundles = {
            run: bundle for bundle in events.bundles(context.db, context.schema, context.policy) for run in bundle.runs
        }
        self._event_steps = walk(context.schema, "asset_event", ["dagrun_asset_event"]) if self._bundles else []

    def run(self, pace: Pace, erasers: Sequence[Eraser]) -> bool:
        def lane(eraser: Eraser, batch: Batch) -> None:
            self._batcher.attempt(batch, len(batch), partial(self._erase, eraser))

        try:
            return pace.drive(self._batches(), [partial(lane, eraser) for eraser in erasers])
        finally:
            for batch, cause in self._batcher.failed:
                self._tally.keep(FAILED, batch[0].runs)
                self._tally.problem(cause)

    def _batches(self) -> Iterator[Batch]:
        selected = self._context.selection.runs
        waiting = islice(selected, self._tally.position, None)
        while runs := list(islice(waiting, self._batcher.size)):
            batch = []
            for run in runs:
                bundle = self._bundles.get(run) or Bundle((run,), (), True)
                if run in self._bundles and not (bundle.expired and all(each in selected for each in bundle.runs)):
                    self._tally.keep(events.REASON, [run])
                elif run == bundle.runs[0]:
                    batch.append(bundle)
            self._tally.position += len(runs)
            if batch:
                yield batch

    def _erase(self, eraser: Eraser, batch: Batch) -> bool:
        try:
            return self._erase_unless_locked(eraser, batch)
        except _TaskLocked:
            self._tally.keep(LOCKED, batch[0].runs)
            return False

    def _erase_unless_locked(self, eraser: Eraser, batch: Batch) -> bool:
        started = time.monotonic()
        schema = self._context.schema
        with eraser.transaction() as change:
            reasons = self._lock_and_check(eraser, [run for bundle in batch for run in bundle.runs], len(batch) > 1)
            reasons = {**self._tied_to_events(eraser, batch, reasons), **reasons}
            going = [bundle for bundle in batch if reasons.keys().isdisjoint(bundle.runs)]
            if going:
                runs = among("id", (run for bundle in going for run in bundle.runs))
                eraser.erase(self._steps, runs, [self._sql.run, self._sql.task], may_cascade=len(batch) > 1)
            if consumed := [event for bundle in going for event in bundle.events]:
                eraser.erase(self._event_steps, among("id", consumed), [schema["asset_event"]])
        self._tally.add(change, time.monotonic() - started)
        for run, reason in reasons.items():
            self._tally.keep(reason, [run])
        return bool(change.removed)

    def _lock_and_check(self, eraser: Eraser, runs: list[int], can_split: bool) -> dict[int, str]:
        """Why some of the runs must stay. We never wait for these rows, so Airflow cannot deadlock with us on one."""
        db, sql, recheck = eraser.db, self._sql, self._recheck
        skip_locked, no_wait = ("" if eraser.dry_run else db.dialect.lock(how) for how in ("SKIP LOCKED", "NOWAIT"))
        with eraser.on(sql.run):
            checked = f"SELECT r.id, {recheck.run_is_expired} FROM {sql.runs} WHERE {among('r.id', runs)}{skip_locked}"
            expired = dict(db.stream(checked))
            missed = [run for run in runs if run not in expired]
            busy = db.column(f"SELECT r.id FROM {sql.runs} WHERE {among('r.id', missed)}") if missed else []
            anchors = recheck.new_anchors(db)
        with eraser.on(sql.task):
            # If the whole table is locked, that is a failure and shows here.
            db.rows(f"SELECT 1 FROM {sql.task.sql} WHERE 1=0{no_wait}")
        tasks = f"""SELECT r.id, CASE WHEN {recheck.task_is_alive} THEN 1 ELSE 0 END AS alive FROM {sql.with_tasks}
                    WHERE {among("r.id", expired)}{f" LIMIT {_MOST_TASKS}" if can_split else ""}{no_wait}"""
        try:
            found = db.rows(f"SELECT id, max(alive), count(*) FROM ({tasks}) t GROUP BY id")
        except DatabaseError:
            raise (TooBig if can_split else _TaskLocked) from None
        task_count = int(sum(row[2] for row in found))
        if can_split and task_count == _MOST_TASKS:
            raise TooBig
        # Aims below the limit, since a batch that reaches it has taken its locks in vain.
        self._batcher.most = max(1, min(_MOST_RUNS, len(runs) * _MOST_TASKS * 4 // (5 * task_count + 1)))
        revived = [run for run in expired if not expired[run] or run in anchors] + [row[0] for row in found if row[1]]
        return {**dict.fromkeys(busy, LOCKED), **dict.fromkeys(revived, REVIVED)}

    def _tied_to_events(self, eraser: Eraser, batch: Batch, staying: dict[int, str]) -> dict[int, str]:
        consumed = [event for bundle in batch for event in bundle.events]
        if not consumed:
            return {}
        db, context = eraser.db, self._context
        table = context.schema["asset_event"]
        with eraser.on(table):
            if not eraser.dry_run:
                db.column(f"SELECT id FROM {table.sql} WHERE {among('id', consumed)}{db.dialect.lock()}")
            current = events.bundles(db, context.schema, context.policy, among("l.event_id", consumed))
        going = {run for bundle in batch for run in bundle.runs if run not in staying}
        return dict.fromkeys(events.held_back(current, going), events.REASON)
