"""The options that the retention modules share. The raw ones are read by our own code, for clearer messages."""

from __future__ import annotations

from ..process import Json

POLICY_OPTIONS: dict[str, Json] = {
    "days": {"type": "raw"},
    "before": {"type": "raw"},
    "rules": {"type": "list", "elements": "raw"},
    "max_minutes": {"type": "raw"},
    "pause_seconds": {"type": "raw"},
}
LOG_OPTIONS: dict[str, Json] = {
    "orphans": {"type": "bool", "default": False},
    "threads": {"type": "raw"},
}
ROW_OPTIONS: dict[str, Json] = {
    "rows_only": {"type": "bool", "default": False},
    "archive_dir": {"type": "path"},
    "connections": {"type": "raw"},
    "skip_fk_triggers": {"type": "bool", "default": False},
    "drop_leftovers": {"type": "bool", "default": False},
}
REMOTE_OPTIONS: dict[str, Json] = {"remote_logs": {"type": "bool", "default": False}}
ALL_OPTIONS = {**POLICY_OPTIONS, **LOG_OPTIONS, **ROW_OPTIONS, **REMOTE_OPTIONS}
