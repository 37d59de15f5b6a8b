"""The cores of this host and the connections of its database."""

from __future__ import annotations

import math
import os
from contextlib import closing, suppress
from pathlib import Path

from ..errors import ToolkitError
from ..install.install import Install
from ..metadata.connection import connect, first_line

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
    kind, connection = connect(install)
    with closing(connection):
        try:
            cursor = connection.cursor()
            cursor.execute(_LIMITS[kind])
            return min(int(limit) for limit in cursor.fetchone() if limit and limit > 0)
        except Exception as error:
            raise ToolkitError(f"The database did not tell its connection limit: {first_line(error)}") from None
