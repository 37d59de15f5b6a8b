"""A file for the textfile collector of Prometheus's node exporter."""

from __future__ import annotations

import json
import os
import time
from pathlib import Path

from ...drafts import write_whole
from ...process import Json

_PREFIX = "airflow_retention_"
_HELP = {
    "last_run_timestamp_seconds": "When the clean-up last ended.",
    "last_run_success": "Whether it ended without a failure.",
    "last_success_timestamp_seconds": "When it last ended without a failure.",
    "removed_logs": "Log files that the last run removed.",
    "removed_rows": "Rows that the last run removed.",
    "backlog_runs": "Expired runs that the last run left.",
    "duration_seconds": "How long the last run took.",
}


def write_metrics(file: str, install: str, figures: Json) -> None:
    path, now, succeeded = Path(file), round(time.time()), not figures["problems"]
    earlier = path.read_text().splitlines() if path.exists() else []
    last_success = next((line.split()[-1] for line in earlier if line.startswith(_PREFIX + "last_success")), 0)
    values = {
        "last_run_timestamp_seconds": now,
        "last_run_success": int(succeeded),
        "last_success_timestamp_seconds": now if succeeded else last_success,
    }
    if "rows" in figures:
        values.update(
            removed_logs=sum(figures[kind] for kind in ("logs", "orphan_logs", "parser_logs", "remote_logs")),
            removed_rows=sum(figures["rows"].values()),
            backlog_runs=figures["backlog"],
            duration_seconds=figures["seconds"],
        )
    label = f"{{install={json.dumps(install, ensure_ascii=False)}}}"
    text = "".join(
        f"# HELP {_PREFIX}{name} {_HELP[name]}\n# TYPE {_PREFIX}{name} gauge\n{_PREFIX}{name}{label} {value}\n"
        for name, value in values.items()
    )
    write_whole(path, text.encode(), lambda draft: os.chmod(draft, 0o644))
