"""The cores of this host and the connections of its database."""

from __future__ import annotations

import math
import os
from contextlib import closing, suppress
from pathlib import Path

from ..errors import ToolkitError
from ..install.install import Install
from ..metadata.database import Database

# One row of limits; one that is not positive does not apply.
_LIMITS = {
    "postgresql": """
        SELECT current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int,
               (SELECT rolconnlimit FROM pg_roles WHERE rolname = current_user),
               (SELECT datconnlimit FROM pg_database WHERE datname = current_database())""",
    "mysql": "SELECT @@max_connections, @@max_user_connections",
}


def cores() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # the quota reads "max" outside a limited container
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        return min(usable, math.ceil(quota / period))
    return usable


def connection_limit(install: Install) -> int:
    """Raises ToolkitError, with the reason, where there is no limit to be had."""
    if str(install.database.value).startswith("sqlite"):
        raise ToolkitError("SQLite has no pool.")
    with closing(Database(install)) as db:
        return min(int(limit) for limit in db.rows(_LIMITS[db.dialect.name])[0] if limit and limit > 0)
