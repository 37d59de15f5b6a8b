"""Restores an archive, file by file."""

from __future__ import annotations

import json
import time
from collections import Counter
from contextlib import closing, nullcontext
from datetime import datetime, timezone

from ...errors import ToolkitError
from ...install.install import Install
from ...metadata.database import Database, DatabaseError
from ...metadata.schema import Schema
from ...process import Json
from ..ids import Ids
from ..pace import Pace
from ..values import is_set, patterns
from .files import Archive
from .fit import differences
from .restorer import Restorer

_COUNTS = ("restored", "relinked", "skipped")


def restore(install: Install, request: Json) -> Json:
    started = time.monotonic()
    dags = patterns("retention_restore_dags", request["dags"]) if is_set(request.get("dags") or None) else ()
    dry_run = bool(request.get("check_mode"))
    with closing(Database(install)) as db:
        schema = Schema(db, install.database_schema)
        archive = Archive(request["archive_dir"], db.dialect.name)
        names = archive.files()
        state = request.get("resume") or _survey(archive, names, Restorer(db, schema, dags, True), schema, bool(dags))
        needed = Ids.unpack(state["events"])

        def restore_file(name: str) -> None:
            restorer, sections = Restorer(db, schema, dags, dry_run), archive.read(name)
            try:
                with nullcontext() if dry_run else db.transaction(db.dialect.begin_write):
                    restorer.restore(sections, needed, state["tables"])
            except DatabaseError as error:
                raise ToolkitError(f"Cannot restore {archive.folder / name}. {error}") from None
            for count in _COUNTS:
                state[count] = dict(Counter(state[count]) + getattr(restorer, count))
            state.update(last=name, done=state["done"] + 1, dag_ids=sorted({*state["dag_ids"], *restorer.dag_ids}))

        waiting = (name for name in names if not state["last"] or name < state["last"])
        failure: Json = {}
        try:
            done = Pace(request, datetime.now(timezone.utc)).drive(waiting, [restore_file])
        except ToolkitError as error:
            done, failure = True, {"failed": True, "msg": str(error)}
    state["seconds"] = round(state["seconds"] + time.monotonic() - started, 1)
    if not done:
        rows = sum(state["restored"].values())
        return {"resume": state, "progress": f"restore: {rows:,} rows, {state['done']:,} of {len(names):,} files"}
    rule = {"dags": list(dags) or state["dag_ids"], "days": "forever"} if state["dag_ids"] else None
    result = {name: state[name] for name in (*_COUNTS, "seconds")}
    result.update(changed=bool(state["restored"] or state["relinked"]), files=len(names), rule=rule, **failure)
    return {**result, "summary": _summary(result, archive, dry_run)}


def _survey(archive: Archive, names: list[str], restorer: Restorer, schema: Schema, is_partial: bool) -> Json:
    """Refuses before the first row goes back, and gives the state that the first slice starts from."""
    headers = {name: archive.headers(name) for name in names}
    found = {difference for each in headers.values() for header in each for difference in differences(schema, header)}
    if found:
        raise ToolkitError(
            f"The archive no longer fits the database: {'; '.join(sorted(found)[:8])}. Nothing was restored. "
            "Restore into a database of the release that wrote it."
        )
    events: set[int] = set()
    for name in names if is_partial else ():
        if any("event_id" in header["columns"] for header in headers[name]):
            events |= restorer.consumed_events(archive.read(name))
    tables = sorted({each[0]["table"] for each in headers.values()} - {"dag_run"})
    start = {"last": "", "done": 0, "seconds": 0, "dag_ids": [], "tables": tables, "events": Ids(events).pack()}
    return {**start, **{count: {} for count in _COUNTS}}


def _summary(result: Json, archive: Archive, dry_run: bool) -> list[str]:
    verb = "Would restore" if dry_run else "Restored"
    lines = [f"{verb} {sum(result['restored'].values()):,} rows from {result['files']:,} files in {archive.folder}"]
    lines += [
        f"  {count:>12,}  {table}" for table, count in sorted(result["restored"].items(), key=lambda row: -row[1])
    ]
    lines += [f"  {count:>12,}  links in {table}" for table, count in result["relinked"].items()]
    lines += [f"Left out: {count:,} {reason}" for reason, count in result["skipped"].items()]
    if result["rule"]:
        rule = json.dumps(result["rule"]).replace('"', "'")
        lines += ["The next clean-up removes these runs again, unless you add to retention_rules:", f"  - {rule}"]
    return lines
