"""SQL about runs (`r`) and their tasks (`t`), fitted to the columns that the release has."""

from __future__ import annotations

from datetime import datetime

from ..metadata.database import Database
from ..metadata.schema import Schema
from ..metadata.sql import all_of, any_of, first_of

_ENDED_TASK_STATES = "('success', 'failed', 'skipped', 'upstream_failed', 'removed')"


class RunSql:
    finished = "r.state IN ('success', 'failed')"
    # Spelt so that PostgreSQL can use its two partial indexes.
    unfinished = "(r.state = 'queued' OR r.state = 'running')"

    def __init__(self, db: Database, schema: Schema) -> None:
        self.run, self.task = schema["dag_run"], schema["task_instance"]
        self._time = db.dialect.time
        self.runs = f"{self.run.sql} r"
        self.logical_column = self.run.having("logical_date", "execution_date")[0]
        self.logical = f"r.{self.logical_column}"
        # A run may have no logical date in Airflow 3.
        self.date = first_of(self.logical, *(f"r.{column}" for column in self.run.having("run_after")))
        shared = self.task.having("run_id", "execution_date")[0]
        self.task_of_run = f"t.dag_id = r.dag_id AND t.{shared} = r.{shared}"
        self.with_tasks = f"{self.runs} JOIN {self.task.sql} t ON {self.task_of_run}"
        # From 3.4 earlier tries are rows too, in whatever state they were left.
        current = "t.working_set IS TRUE" if "working_set" in self.task else ""
        self.task_active = all_of(f"t.state NOT IN {_ENDED_TASK_STATES}", current)

    def quiet_since(self, cutoff: datetime) -> str:
        others = [*(f"r.{column}" for column in self.run.having("updated_at", "queued_at")), self.date]
        last = (first_of("r.end_date", "r.start_date", *others), first_of("r.start_date", "r.end_date", *others))
        return all_of(*(f"{moment} < {self._time(cutoff)}" for moment in last))

    def task_touched_since(self, cutoff: datetime) -> str:
        time = self._time(cutoff)
        cleared = f"t.state IS NULL AND t.updated_at >= {time}" if "updated_at" in self.task else ""
        return any_of(f"t.end_date >= {time}", f"t.start_date >= {time}", cleared)
