"""The DAG parser's logs, which are in one folder a day."""

from __future__ import annotations

import os
import re
from contextlib import suppress

from ...errors import ToolkitError
from ...metadata.sql import bind
from ..context import Context
from .shapes import FOLDERS, TEXT, Pattern, shape_of
from .store import Claim, Store

_SETTINGS = {
    "scheduler": ("scheduler", "child_process_log_directory"),
    "dag_processor": ("logging", "dag_processor_child_process_log_directory"),
}


def parser_folders(context: Context) -> set[Pattern]:
    """Relative to the log folder. One that is set to lie outside it is not ours to touch."""
    install = context.install
    folders: set[Pattern] = {(name,) for name in _SETTINGS}
    for name, setting in _SETTINGS.items():
        with suppress(ToolkitError):
            base = install.folder("logging", "base_log_folder", "{AIRFLOW_HOME}/logs")
            relative = os.path.relpath(install.folder(*setting, os.path.join(base, name)), base)
            if not relative.startswith(".."):
                folders.add(tuple(relative.split(os.sep)) if relative != "." else ())
    return folders


def parser_claims(context: Context, store: Store) -> list[Claim]:
    first_day_kept = f"{context.policy.cutoffs(None, None).logs:%Y-%m-%d}"
    claims = []
    for folder in sorted(parser_folders(context)):
        latest = os.path.basename(os.path.realpath(os.path.join(store.name, *folder, "latest")))
        days = [name for name in store.folders(folder) if re.fullmatch(r"\d{4}-\d\d-\d\d", name)]
        old = [day for day in days if day < first_day_kept and day != latest]
        # Under a template like {{ dag_id }}/{{ ds }}, a DAG named "scheduler" keeps its task logs in the same folders.
        namesake = f"SELECT 1 FROM {context.sql.runs} WHERE r.dag_id = {bind(''.join(folder[:1]))} LIMIT 1"
        endings = (".py.log", ".zip.log") if old and (not folder or context.db.value(namesake)) else (".log",)
        shape = shape_of(frozenset((FOLDERS, TEXT + ending) for ending in endings))
        claims += [Claim((*folder, day), shape, context.policy.now.timestamp()) for day in sorted(old)]
    return claims
