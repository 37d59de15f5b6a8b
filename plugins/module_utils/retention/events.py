"""Dataset and asset events, and the runs that are tied to them.

From Airflow 3.4, a DAG with catchup is given every event that is not linked to one of its runs. Deleting a run while
an event that it consumed remains would start the DAG again. So there, runs and their events go together.
"""

from __future__ import annotations

from collections import defaultdict
from typing import Container, Iterable, NamedTuple

from ..metadata.database import Database, as_utc
from ..metadata.schema import Schema
from ..metadata.sql import all_of
from .policy import Policy
from .runs import RunSql

REASON = "an asset event that it consumed stays"


class Bundle(NamedTuple):
    """Runs and events that are linked to each other and to nothing else."""

    runs: tuple[int, ...]
    events: tuple[int, ...]
    expired: bool


def go_with_their_runs(schema: Schema) -> bool:
    return "asset_dag_run_queue" in schema and "asset_event_id" in schema["asset_dag_run_queue"]


def no_longer_read(db: Database, schema: Schema, noun: str) -> str:
    """A condition on the event `h`. Tasks can read each asset's newest event, and queued ones are still to be used."""
    events, queue = schema[f"{noun}_event"].sql, schema[f"{noun}_dag_run_queue"].sql
    time = db.dialect.quote("timestamp")
    has_successor = f"EXISTS (SELECT 1 FROM {events} n WHERE n.{noun}_id = h.{noun}_id AND n.{time} > h.{time})"
    if go_with_their_runs(schema):
        queued = "q.asset_event_id = h.id"
    else:
        sql = RunSql(db, schema)
        later_run = f"r.dag_id = q.target_dag_id AND r.run_type = '{noun}_triggered' AND {sql.date} > h.{time}"
        queued = f"q.{noun}_id = h.{noun}_id AND NOT EXISTS (SELECT 1 FROM {sql.runs} WHERE {later_run})"
    awaited = ""
    if "partitioned_asset_key_log" in schema:
        awaited = f"""h.id NOT IN (
            SELECT k.asset_event_id FROM {schema["partitioned_asset_key_log"].sql} k
            JOIN {schema["asset_partition_dag_run"].sql} p ON p.id = k.asset_partition_dag_run_id
            WHERE p.created_dag_run_id IS NULL)"""
    return all_of(has_successor, f"NOT EXISTS (SELECT 1 FROM {queue} q WHERE {queued})", awaited)


def bundles(db: Database, schema: Schema, policy: Policy, condition: str = "1=1") -> list[Bundle]:
    """`condition` narrows the links `l`."""
    if not go_with_their_runs(schema):
        return []
    runs_of: dict[int, list[int]] = defaultdict(list)
    events_of: dict[int, list[int]] = defaultdict(list)
    staying = set()
    for event, run, source, created, unread in db.stream(
        f"""SELECT h.id, l.dag_run_id, h.source_dag_id, h.{db.dialect.quote("timestamp")},
                   {no_longer_read(db, schema, "asset")}
            FROM {schema["dagrun_asset_event"].sql} l JOIN {schema["asset_event"].sql} h ON h.id = l.event_id
            WHERE {condition}"""
    ):
        runs_of[event].append(run)
        events_of[run].append(event)
        if not unread or as_utc(created) >= policy.cutoffs(source, None).rows:
            staying.add(event)
    found = []
    while events_of:
        runs, events, waiting = [], [], [next(reversed(events_of))]
        while waiting:
            run = waiting.pop()
            if run in events_of:
                runs.append(run)
                new = [event for event in events_of.pop(run) if event in runs_of]
                events += new
                waiting += [other for event in new for other in runs_of.pop(event)]
        found.append(Bundle(tuple(sorted(runs)), tuple(events), staying.isdisjoint(events)))
    return found


def held_back(found: Iterable[Bundle], going: Container[int]) -> list[int]:
    """The runs that cannot go although they are meant to."""
    stuck = (bundle for bundle in found if not bundle.expired or not all(run in going for run in bundle.runs))
    return [run for bundle in stuck for run in bundle.runs if run in going]
