"""One host's look at its install before anything is deleted. One host of each install also selects the runs."""

from __future__ import annotations

import hashlib
from contextlib import closing
from datetime import datetime, timezone

from ..install.install import Install
from ..install.secrets import mask_url
from ..process import Json
from .archive.files import Archive
from .context import Context, opened
from .logs.bucket import Bucket, remote_folder
from .logs.claims import Locator
from .logs.disk import THREADS_PER_PROCESS, Disk
from .logs.evidence import has_recent_logs, require_recent_logs
from .logs.job import thread_count
from .logs.layouts import find_layouts
from .logs.orphans import levels_of
from .logs.parser_logs import parser_claims
from .logs.volume import volume_of
from .pace import Pace
from .policy import Policy
from .rows.history import histories
from .rows.history_phase import HistoryPhase
from .rows.job import connection_count
from .rows.leftovers import leftover_tables, table_sizes
from .rows.preflight import check_rows_can_go

_LARGEST = 3
# Any fixed moment will do for comparing two hosts' policies.
_SOME_DAY = datetime(2200, 1, 1, tzinfo=timezone.utc)


def survey(install: Install, request: Json) -> Json:
    with opened(install, request) as context:
        Pace(request, context.policy.now)
        connection_count(request)
        Archive.for_writing(context)
        result = {
            "release": install.catalog.release,
            "home": install.home,
            "python": install.python,
            "database": context.schema.identity,
            "database_url": mask_url(str(install.database.value)),
            "policy": hashlib.sha256(Policy(request, _SOME_DAY).digest.encode()).hexdigest()[:16],
            "cutoff": f"{context.policy.cutoff:%Y-%m-%d %H:%M} UTC",
            "remote": remote_folder(install),
            **({} if request.get("rows_only") else _logs(context)),
        }
        return {**result, **_selection(context)} if request.get("select", True) else result


def _logs(context: Context) -> Json:
    layouts = find_layouts(context)
    for layout in layouts if context.request.get("orphans") else ():
        levels_of(layout)
    with closing(Disk(context.install.log_dir, min(THREADS_PER_PROCESS, thread_count(context.request)))) as disk:
        found = {
            "log_dir": disk.name,
            "volume": volume_of(disk.name),
            "has_recent_logs": has_recent_logs(context, Locator(context, layouts, disk), disk),
            "has_old_parser_logs": bool(parser_claims(context, disk)),
        }
    if context.request.get("remote_logs") and context.request.get("select", True):
        with closing(Bucket(context.install)) as bucket:
            require_recent_logs(context, Locator(context, layouts, bucket), bucket)
    return found


def _selection(context: Context) -> Json:
    check_rows_can_go(context)
    selection, db = context.selection, context.db
    runs = db.rows(f"SELECT r.dag_id, count(*) FROM {context.sql.runs} GROUP BY r.dag_id ORDER BY 2 DESC, 1")
    dag_ids = {row[0] for row in runs}.union(db.column(f"SELECT dag_id FROM {context.schema['dag'].sql}"))
    phases = (HistoryPhase(context, history, ()) for history in histories(context))
    return {
        "selection": selection.pack(),
        "expired_runs": len(selection.runs),
        "log_only_runs": len(selection.log_runs),
        "kept": selection.kept,
        "has_old_history": bool(selection.runs) or any(phase.may_have_work() for phase in phases),
        "largest_dags": [list(row) for row in runs[:_LARGEST]],
        "leftover_tables": leftover_tables(context),
        "table_bytes": table_sizes(context) if context.request.get("sizes") else {},
        "notes": context.policy.unmatched(dag_ids),
    }
