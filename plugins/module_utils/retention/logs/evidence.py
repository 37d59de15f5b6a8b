"""Tells the right log folder from a wrong one or an empty mount point."""

from __future__ import annotations

import math

from ...errors import Refusal
from ...metadata.sql import among
from ..context import Context
from .claims import Locator, is_safe
from .store import Store

_RECENT_RUNS, _RUNS_PER_LOOK = 400, 20


def has_recent_logs(context: Context, locator: Locator, store: Store) -> bool | None:
    """None if no recent task should have left a log."""
    db, sql = context.db, context.sql
    # Empty operators and skipped tasks never reach a host, and write nothing.
    ran = "t.hostname <> '' AND t.state IN ('success', 'failed')"
    newest = db.column(f"SELECT r.id FROM {sql.runs} ORDER BY r.id DESC LIMIT {_RECENT_RUNS * 25}")
    expected = False
    for start in range(0, len(newest), _RECENT_RUNS):
        recent = among("r.id", newest[start : start + _RECENT_RUNS])
        found = db.column(f"SELECT DISTINCT r.id FROM {sql.with_tasks} WHERE {recent} AND {ran} ORDER BY r.id DESC")
        for first in range(0, len(found), _RUNS_PER_LOOK):
            runs = locator.runs(among("r.id", found[first : first + _RUNS_PER_LOOK]))
            runs = [run for run in runs if is_safe(run.dag_id, run.run_id)]
            claims = locator.claims(runs, lambda run: True).listed(math.inf)
            # A file that may not be removed is evidence all the same.
            if any(outcome.files or outcome.obstacles for outcome in store.clear(claims, None, dry_run=True)):
                return True
            expected = True
        if expected:
            return False
    return None


def require_recent_logs(context: Context, locator: Locator, store: Store) -> None:
    if has_recent_logs(context, locator, store) is False:
        raise Refusal(no_recent_logs(store.name))


def no_recent_logs(places: str) -> str:
    return (
        f"No log of the recent runs is in {places}, so this is the wrong folder or an empty mount point, and nothing "
        "was deleted. Check airflow_log_dir, or set retention_rows_only if this site has no log files."
    )
