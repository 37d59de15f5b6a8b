"""What the cases share: a server, scratch folders, and copies of generated input."""

from __future__ import annotations

import itertools
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness.airflow import Airflow, migrated_database
from harness.history import History
from harness.servers import Postgres

_numbers = itertools.count()
_PLAIN_INDEXES = """SELECT indexname, indexdef FROM pg_indexes
                    WHERE schemaname = 'public' AND indexdef NOT LIKE 'CREATE UNIQUE%'"""


def files_in(root: Path) -> set[str]:
    return {os.path.join(top, name)[len(str(root)) + 1 :] for top, _, names in os.walk(root) for name in names}


def require_same(ours: object, theirs: object, what: str) -> None:
    if ours != theirs:
        raise AssertionError(f"The two sides did not remove the same {what}: {str(ours)[:300]}, {str(theirs)[:300]}")


@dataclass
class Bench:
    server: Postgres
    disk: Path
    memory: Path  # backs slowfs, so that only its round trips cost time
    scale: float

    def scaled(self, history: History) -> History:
        return replace(history, dags=max(1, round(history.dags * self.scale)))

    @contextmanager
    def filled(self, history: History, release: str = "2.11", *statements: str) -> Iterator[str]:
        """A database that belongs to `airflow`, who is no superuser."""
        database = migrated_database(release, self.server)
        # Building an index afterwards is several times as fast as filling it.
        indexes = self.server.query(database, _PLAIN_INDEXES)
        self.server.query(database, f"DROP INDEX {', '.join(name for name, _ in indexes)}")
        history.write_rows(self.server.url(database))
        self.server.query(database, "; ".join(["SET maintenance_work_mem = '1GB'", *(made for _, made in indexes)]))
        tables = self.server.query(database, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        handover = [f'ALTER TABLE "{table}" OWNER TO airflow' for (table,) in tables]
        for statement in (*statements, *handover, "GRANT ALL ON SCHEMA public TO airflow", "VACUUM ANALYZE"):
            self.server.query(database, statement)
        yield database
        self.server.drop(database)

    @contextmanager
    def copy(self, template: str) -> Iterator[str]:
        database = self.server.create(f"{template} STRATEGY FILE_COPY")
        # Both sides start with their tables in the page cache and nothing waiting to be written.
        os.sync()
        yield database
        self.server.drop(database)

    @contextmanager
    def tree(self, history: History, *runs: range, on_disk: bool = False, old_layout: bool = False) -> Iterator[Path]:
        root = (self.disk if on_disk else self.memory) / f"logs{next(_numbers)}"
        for numbers in runs:
            history.write_logs(root, numbers, old_layout)
        os.sync()
        yield root
        subprocess.run(["rm", "-rf", root], check=True)

    def airflow(self, database: str, release: str = "2.11") -> Airflow:
        return Airflow(release, self.disk / f"home-{release}", self.server.url(database, "airflow:airflow"))

    def variables(self, database: str, logs: Path, release: str = "2.11") -> dict[str, Any]:
        return {**self.airflow(database, release).variables, "airflow_log_dir": logs}
