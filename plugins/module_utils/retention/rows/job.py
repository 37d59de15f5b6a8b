"""The row pass: the selected runs, then each history table, then leftovers if asked."""

from __future__ import annotations

import time
from contextlib import ExitStack, closing
from dataclasses import asdict
from typing import Container, Sequence

from ...errors import ToolkitError
from ...install.install import Install
from ...process import Json
from ...words import counted
from ..archive.files import Archive
from ..context import Context, opened
from ..ids import Ids
from ..pace import Pace
from ..values import whole_number
from . import leftovers
from .batches import GaveUp
from .eraser import Eraser
from .history import histories
from .history_phase import HistoryPhase
from .preflight import check_rows_can_go, missing_indexes
from .run_phase import FAILED, LOCKED, RunPhase
from .tally import Tally

DEFAULT_CONNECTIONS = 2


def connection_count(request: Json) -> int:
    given = request.get("connections")
    return whole_number("retention_connections", DEFAULT_CONNECTIONS if given is None else given, 1, 16)


def clean_rows(install: Install, request: Json) -> Json:
    if not request.get("selection") and not request.get("rows_only"):
        raise ToolkitError(
            "Rows are the only map to the logs. Give the `cleaned` result of airflow_log_cleanup as `selection`, "
            "or set `rows_only` if there are no log files."
        )
    with opened(install, request) as context, ExitStack() as connections:
        started = time.monotonic()
        pace = Pace(request, context.policy.now)
        tally = Tally(**(request.get("resume") or {}).get("tally", {}))
        archive = Archive.for_writing(context)
        if context.selection.rehearsed and not context.dry_run:
            raise ToolkitError("The logs of this selection were only counted, in check mode, so its rows must stay.")
        if not request.get("resume"):
            check_rows_can_go(context)
        count = 1 if context.db.dialect.name == "sqlite" else connection_count(request)
        databases = [connections.enter_context(closing(context.db.another())) for _ in range(count)]
        erasers = [Eraser(context, db, archive) for db in databases]
        try:
            done = _erase(context, pace, erasers, tally)
            extras = {} if not done and not pace.out_of_budget else _finish(context)
        except ToolkitError as error:
            tally.problem(str(error))
            done, extras = True, {}
        tally.seconds += time.monotonic() - started
        return _result(context, tally, extras) if done or extras else _pause(context, tally)


def _erase(context: Context, pace: Pace, erasers: Sequence[Eraser], tally: Tally) -> bool:
    if not tally.runs_done:
        try:
            if context.selection.runs and not RunPhase(context, tally).run(pace, erasers):
                return False
        except GaveUp:
            pass  # its problem is noted, and other tables may well work
        tally.runs_done = True
    gone: Container[int] = ()
    if context.dry_run:
        gone = Ids(context.selection.runs.ordered[: tally.position]).without(tally.staying)
    for history in histories(context):
        name = history.table.name
        if name not in tally.tables_done:
            phase = HistoryPhase(context, history, gone)
            try:
                if not phase.run(pace, erasers, tally):
                    return False
            except GaveUp:
                pass
            if phase.has_failed and (extent := phase.extent()):
                tally.left[name] = phase.count(extent)
            tally.tables_done.append(name)
            tally.cursor = None
    return True


def _finish(context: Context) -> Json:
    tables = leftovers.leftover_tables(context)
    dropped = list(tables) if context.request.get("drop_leftovers") else []
    for name in () if context.dry_run else dropped:
        leftovers.drop(context, name)
    notes = missing_indexes(context) if context.selection.runs else []
    return {"leftover_tables": tables, "dropped_tables": dropped, "notes": notes}


def _pause(context: Context, tally: Tally) -> Json:
    verb = "found" if context.dry_run else "removed"
    runs = f"{tally.position:,} of {len(context.selection.runs):,} runs"
    return {
        "resume": {"tally": asdict(tally), **context.selection_to_carry()},
        "progress": f"rows: {sum(tally.rows.values()):,} {verb}, {runs}, {tally.seconds:.0f} s",
    }


def _result(context: Context, tally: Tally, extras: Json) -> Json:
    selected = len(context.selection.runs)
    revived = sum(count for reason, count in tally.kept.items() if reason not in (LOCKED, FAILED))
    still_there = selected - tally.position + tally.kept.get(LOCKED, 0) + tally.kept.get(FAILED, 0)
    backlog = selected - tally.rows.get("dag_run", 0) - revived if tally.problems else still_there
    unreached = [each.table.name for each in histories(context) if each.table.name not in tally.tables_done]
    result: Json = {
        "changed": bool(tally.rows or extras.get("dropped_tables")),
        "rows": dict(sorted(tally.rows.items(), key=lambda item: (-item[1], item[0]))),
        "unlinked": tally.unlinked,
        "kept": tally.kept,
        "backlog": backlog,
        "rows_left": tally.left,
        "tables_not_reached": unreached,
        "problems": tally.problems,
        "longest_transaction": tally.longest_transaction,
        "seconds": round(tally.seconds, 1),
        "leftover_tables": {},
        "dropped_tables": [],
        "notes": [],
        **extras,
    }
    if tally.problems:
        left = "".join(f" and {counted(count, 'row')} of {name}" for name, count in tally.left.items())
        done = f"Removed {counted(sum(tally.rows.values()), 'row')}, and left {counted(backlog, 'run')}{left}."
        result.update(failed=True, msg=" ".join([*tally.problems, done]))
    return result
