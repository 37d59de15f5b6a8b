"""Breaks a clean-up at a chosen point, and checks that nothing was lost."""

from __future__ import annotations

import gzip
import itertools
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any

from ansible_collections.airflow_ops.toolkit.plugins.module_utils.errors import ToolkitError
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.install.install import Install
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.install.location import Location
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.metadata.database import Database
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.retention.logs.job import clean_logs
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.retention.pace import until_done
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.retention.rows.job import clean_rows

from .airflow import migrated_database
from .history import History
from .servers import Postgres

KINDS = ("kill", "drop", "full")
_KEYS = {
    "dag_run": ["id"],
    "task_instance": ["dag_id", "run_id", "task_id"],
    "xcom": ["dag_id", "run_id", "task_id"],
    "log": ["id"],
    "job": ["id"],
}
_ARCHIVE_BYTES = 30_000


class Trial:
    def __init__(self, server: Postgres, folder: Path) -> None:
        self._server, self._folder = server, folder
        self._history = History(dags=4, runs=60, days=60, tasks=3)
        self._template = migrated_database("2.11", server)
        self._history.write_rows(server.url(self._template))
        self._before = self._rows(self._template)
        with self._fresh() as database:
            self.steps = int(self._clean(database, "count", 0).stdout)
            self._after, self._kept_logs = self._rows(database), self._logs()

    def run(self, kind: str, point: float) -> list[str]:
        """What went wrong with a fault of that kind, that far through the work."""
        with self._fresh() as database:
            with self._room(int(point * _ARCHIVE_BYTES)) if kind == "full" else nullcontext():
                broken = self._clean(
                    database, kind, int(point * _ARCHIVE_BYTES) if kind == "full" else int(point * self.steps)
                )
            rows, logs, archived = self._rows(database), self._logs(), self._archived()
            runs = set(self._server.query(database, "SELECT 'dag_id=' || dag_id, 'run_id=' || run_id FROM dag_run"))
            tasks = {row[1:3] for row in rows if row[0] == "task_instance"}
            rerun = self._clean(database, "count", 0)
            checks = {
                "the fault did not strike": broken.returncode != 0,
                "a kept row is lost": self._after <= rows,
                "a kept log is lost": self._kept_logs <= logs,
                "a log has no rows": all(path.parts[:2] in runs for path in logs),
                "a run is not whole": len(tasks) == len(runs) == sum(row[0] == "task_instance" for row in rows) / 3,
                "a deleted row is not in the archive": self._before - rows <= archived,
                "the rerun did not finish": not rerun.returncode
                and (self._rows(database), self._logs()) == (self._after, self._kept_logs),
            }
        return [failure for failure, holds in checks.items() if not holds]

    @contextmanager
    def _fresh(self) -> Iterator[str]:
        shutil.rmtree(self._folder / "home", ignore_errors=True)
        self._history.write_logs(self._folder / "home/logs")
        database = self._server.create(self._template)
        yield database
        self._server.drop(database)

    @contextmanager
    def _room(self, size: int) -> Iterator[None]:
        """A really full disk where we may mount one; the child's file size limit stands in elsewhere."""
        archive, saved = self._folder / "home/archive", self._folder / "home/saved"
        archive.mkdir()
        mount: list[Any] = ["mount", "-t", "tmpfs", "-o", f"size={size + 1}", "tmpfs", archive]
        if subprocess.run(mount, capture_output=True).returncode:
            yield
            return
        try:
            yield
            shutil.copytree(archive, saved)
        finally:
            subprocess.run(["umount", archive], check=True)
        saved.replace(archive)

    def _clean(self, database: str, kind: str, at: int) -> subprocess.CompletedProcess[str]:
        order = [str(self._folder / "home"), self._server.url(database), self._history.cutoff(50).isoformat(), kind, at]
        env = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
        command = [sys.executable, "-m", __name__]
        return subprocess.run(command, input=json.dumps(order), env=env, capture_output=True, text=True)

    def _rows(self, database: str) -> set[tuple[str, ...]]:
        return {
            (table, *map(str, row))
            for table, key in _KEYS.items()
            for row in self._server.query(database, f"SELECT {', '.join(key)} FROM {table}")
        }

    def _logs(self) -> set[Path]:
        root = self._folder / "home/logs"
        return {path.relative_to(root) for path in root.rglob("*.log")}

    def _archived(self) -> set[tuple[str, ...]]:
        found = set()
        for path in self._folder.glob("home/archive/*/*.gz"):
            for line in map(json.loads, gzip.decompress(path.read_bytes()).splitlines()[1:]):
                if isinstance(line, dict):
                    table, columns = line["table"], line["columns"]
                elif table in _KEYS:
                    found.add((table, *(line[columns.index(name)] for name in _KEYS[table])))
        return found


def _victim(home: str, url: str, before: str, kind: str, at: int) -> None:
    """A step is a statement, a step of an archive write, or every tenth file removed."""
    steps, files = itertools.count(1), itertools.count()

    def stepping(real: Callable[..., Any], counts: Callable[[], bool] = lambda: True) -> Callable[..., Any]:
        def call(*arguments: Any, **options: Any) -> Any:
            step = next(steps) if counts() else -1
            if kind == "kill" and step >= at:
                os.kill(os.getpid(), signal.SIGKILL)
            if kind == "drop" and step >= at and isinstance(arguments[0], Database):
                with suppress(Exception):
                    arguments[0]._connection.cursor().execute("SELECT pg_terminate_backend(pg_backend_pid())")
            return real(*arguments, **options)

        return call

    for owner, name in ((Database, "_cursor"), (os, "fsync"), (os, "replace")):
        setattr(owner, name, stepping(getattr(owner, name)))
    os.unlink = stepping(os.unlink, lambda: next(files) % 10 == 0)
    if kind == "full" and not os.path.ismount(f"{home}/archive"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (at // 10, at // 10))
    install = Install(Location(home, db_url=url))
    # One process, so that every step is counted here.
    options = {"threads": 16, "before": before, "archive_dir": f"{home}/archive"}
    with suppress(ToolkitError):
        logs = until_done(partial(clean_logs, install), options)
        rows = until_done(partial(clean_rows, install), {**options, "selection": logs["cleaned"]})
        print(next(steps))
        sys.exit(bool(logs["problems"] + rows["problems"]))
    sys.exit(1)


if __name__ == "__main__":
    _victim(*json.load(sys.stdin))
