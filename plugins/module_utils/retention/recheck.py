"""Checks a batch again just before it goes, since a clear revives a run."""

from __future__ import annotations

import threading
from typing import Sequence

from ..metadata.database import Database
from ..metadata.sql import among, any_of
from .anchors import Anchors
from .context import Context
from .selection import Selection

REVIVED = "in use again since the selection"


class Recheck:
    def __init__(self, context: Context, selection: Selection) -> None:
        self._context, self._selection = context, selection
        self._seen = set(selection.unfinished)
        self._new_anchors: set[int] = set()
        self._lock = threading.Lock()
        # Whatever happened since the selection is later than every cutoff.
        self._cutoff = context.policy.all_cutoffs[-1]
        sql = context.sql
        self.run_is_expired = f"{sql.finished} AND {sql.quiet_since(self._cutoff)}"
        self.task_is_alive = any_of(sql.task_active, sql.task_touched_since(self._cutoff))

    def revived(self, db: Database, runs: Sequence[int]) -> set[int]:
        sql, batch = self._context.sql, among("r.id", runs)
        return (
            self.new_anchors(db)
            .intersection(runs)
            .union(
                db.column(
                    f"""SELECT r.id FROM {sql.runs} WHERE {batch} AND ({self.run_is_expired}) IS NOT TRUE
                    UNION ALL SELECT r.id FROM {sql.with_tasks} WHERE {batch} AND {self.task_is_alive}"""
                )
            )
        )

    def new_anchors(self, db: Database) -> set[int]:
        """A run that was cleared, or made for an old date, needs its neighbours again."""
        context = self._context
        may_be_old = f"r.id <= {self._selection.newest_id} OR r.run_type IN ('manual', 'backfill')"
        rows = db.rows(
            f"SELECT r.id, r.dag_id FROM {context.sql.runs} WHERE {context.sql.unfinished} AND ({may_be_old})"
        )
        with self._lock:
            dag_ids = {dag_id for run, dag_id in rows if run not in self._seen}
            if dag_ids:
                found = Anchors(db, context.schema, context.policy).find(among("r.dag_id", dag_ids))
                self._new_anchors = self._new_anchors.union(found)
                self._seen.update(run for run, _ in rows)
            return self._new_anchors
