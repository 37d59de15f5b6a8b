"""An install's clean-up as figures, and as a few lines for a person."""

from __future__ import annotations

import time
from collections import Counter

from ..process import Json
from ..words import counted
from .fleet import Fleet, cause
from .recheck import REVIVED

_LOG_KINDS = {"logs": "task logs", "orphan_logs": "orphan logs", "parser_logs": "parser logs"}


def report(fleet: Fleet, dry_run: bool, trims: bool = True) -> Json:
    plan = fleet.plan or next((host.survey for host in fleet.surveyed), {})
    local = [host.logs for host in fleet.hosts if "cleaned" in host.logs]
    remote = [host.remote_logs for host in fleet.hosts if "cleaned" in host.remote_logs]
    rows = next((host.rows for host in fleet.here if "rows" in host.rows), {})
    # Several hosts may hold back the same run.
    held: Counter[str] = Counter()
    for result in (*local, *remote):
        held |= Counter(result["kept"])
    held += Counter(rows.get("kept", {}))
    expired = plan.get("expired_runs", 0)
    rows_backlog = max(0, expired - rows.get("rows", {}).get("dag_run", 0) - held[REVIVED])
    results = ((host.name, result) for host in fleet.hosts for result in (host.logs, host.remote_logs, host.rows))
    figures = {
        "check_mode": dry_run,
        **{name: plan.get(name) for name in ("release", "database_url", "cutoff")},
        **{kind: sum(result[kind] for result in local) for kind in _LOG_KINDS},
        "remote_logs": sum(result["logs"] + result["orphan_logs"] for result in remote),
        "remote_logs_left_in": None if fleet.options.get("remote_logs") else plan.get("remote"),
        **{name: rows.get(name, {}) for name in ("rows", "unlinked")},
        "kept": dict((Counter(plan.get("kept", {})) + held).most_common()),
        "backlog": rows_backlog if trims else sum(result["backlog"] for result in local),
        "tables_not_reached": rows.get("tables_not_reached", []),
        "rows_held_back_by": fleet.holding_back(),
        "largest_dags": plan.get("largest_dags", []),
        "table_bytes": plan.get("table_bytes", {}),
        "leftover_tables": plan.get("leftover_tables", {}),
        "dropped_tables": rows.get("dropped_tables", []),
        "notes": [note for result in (plan, *local, *remote, rows) for note in result.get("notes", ())],
        "problems": [
            f"{name}: {cause(result)}" for name, result in results if result.get("msg") and not result.get("skipped")
        ],
        "seconds": round(time.time() - fleet.options["started"], 1),
    }
    return {**figures, "summary": _summary(figures)}


def size(count: float | None) -> str:
    if count is None:
        return "size unknown"
    for unit in ("bytes", "kB", "MB", "GB"):
        if count < 1000:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:.3g} TB"


def _summary(figures: Json) -> list[str]:
    removed = {label: figures[kind] for kind, label in {**_LOG_KINDS, "remote_logs": "logs on S3"}.items()}
    removed.update({f"rows of {table}": count for table, count in figures["rows"].items()})
    removed.update({f"links set to NULL in {table}": count for table, count in figures["unlinked"].items()})
    lines = [" ".join(filter(None, ["Airflow", figures["release"], "on", figures["database_url"]]))]
    verb = "Would remove" if figures["check_mode"] else "Removed"
    if any(removed.values()):
        lines += _table(f"{verb} (cutoff {figures['cutoff']}):", removed)
    else:
        lines.append(f"{verb} nothing (cutoff {figures['cutoff']}).")
    lines += _table("Old runs that stay:", figures["kept"])
    if figures["rows_held_back_by"]:
        lines.append(f"All rows are held back: {'; '.join(figures['rows_held_back_by'])}.")
    if figures["backlog"] or figures["tables_not_reached"]:
        tables = "".join(f", {name}" for name in figures["tables_not_reached"])
        lines.append(f"Backlog for the next run: {counted(figures['backlog'], 'run')}{tables}.")
    if figures["remote_logs_left_in"]:
        lines.append(f"Logs in {figures['remote_logs_left_in']} were left; retention_remote_logs removes those on S3.")
    if figures["leftover_tables"]:
        dropped = "would be dropped" if figures["check_mode"] else "dropped"
        fate = dropped if figures["dropped_tables"] else "retention_drop_leftovers drops them"
        lines.append(f"Copies left by `airflow db clean` ({fate}):")
        largest = sorted(figures["leftover_tables"].items(), key=lambda table: -(table[1] or 0))
        lines += [f"{size(count):>12}  {name}" for name, count in largest[:10]]
        lines += [f"{'':>12}  and {len(largest) - 10} more"] if len(largest) > 10 else []
    if figures["largest_dags"]:
        dags = (f"{dag} ({counted(runs, 'run')})" for dag, runs in figures["largest_dags"])
        lines.append(f"Most history: {', '.join(dags)}")
    return [*lines, *figures["notes"], f"Took {figures['seconds']} s."]


def _table(title: str, counts: dict[str, int]) -> list[str]:
    lines = [f"{count:>12,}  {label}" for label, count in counts.items() if count]
    return [title, *lines] if lines else []
