"""A real Airflow in a home of its own."""

from __future__ import annotations

import os
import secrets
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from . import SANDBOX
from .releases import airflow_python, built_once
from .servers import Postgres, free_port, listens, running, wait_until


class Airflow:
    def __init__(self, release: str, home: Path, db_url: str | None = None, **env: str) -> None:
        """With no URL the database is SQLite, in the home."""
        self.release, self.home = release, home
        self.version = tuple(map(int, release.split(".")))
        self.python = airflow_python(release)
        self.dags, self.logs = home / "dags", home / "logs"
        self.dags.mkdir(parents=True, exist_ok=True)
        self.api_port = free_port()
        self.env = {"AIRFLOW__CORE__LOAD_EXAMPLES": "False", "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "False"}
        if db_url:
            section = "DATABASE" if self.version >= (2, 3) else "CORE"
            self.env[f"AIRFLOW__{section}__SQL_ALCHEMY_CONN"] = db_url
            self.env.update(AIRFLOW__CORE__EXECUTOR="LocalExecutor", AIRFLOW__CORE__PARALLELISM="3")
        if self.version >= (3,):
            self.env.update(
                AIRFLOW__CORE__PARALLELISM="3",
                AIRFLOW__CORE__EXECUTION_API_SERVER_URL=f"http://127.0.0.1:{self.api_port}/execution/",
                AIRFLOW__API__BASE_URL=f"http://127.0.0.1:{self.api_port}",
                AIRFLOW__API_AUTH__JWT_SECRET=secrets.token_hex(32),
                AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_ALL_ADMINS="True",
            )
        self.env.update(env)

    @property
    def variables(self) -> dict[str, Any]:
        """What a playbook needs to find this install."""
        return {"airflow_home": str(self.home), "airflow_python": str(self.python), "airflow_env": self.env}

    @property
    def environ(self) -> dict[str, str]:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("AIRFLOW", "PYTHON"))}
        path = f"{self.python.parent}{os.pathsep}{os.environ['PATH']}"
        return {**inherited, **self.env, "AIRFLOW_HOME": str(self.home), "PATH": path, "PYTHONWARNINGS": "ignore"}

    def run(self, *arguments: Any) -> str:
        """Runs the interpreter with the arguments, and returns what it printed."""
        done = subprocess.run(
            [self.python, *arguments], env=self.environ, cwd=self.home, capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(f"{arguments} failed:\n{done.stdout[-2000:]}\n{done.stderr[-4000:]}")
        return done.stdout

    def cli(self, *arguments: Any) -> str:
        return self.run("-m", "airflow", *arguments)

    def migrate(self) -> None:
        self.cli("db", "migrate" if self.version >= (2, 7) else "upgrade")

    @contextmanager
    def services(self) -> Iterator[dict[str, subprocess.Popen[bytes]]]:
        """Runs the scheduler and what it needs. Their output goes to NAME.out in the home."""
        with ExitStack() as stack:
            processes = {}

            def start(name: str, *arguments: str) -> None:
                command = [self.python.with_name("airflow"), name, *arguments]
                service = running(command, self.home / f"{name}.out", env=self.environ, cwd=self.home)
                processes[name] = stack.enter_context(service)

            if self.version >= (3,):
                start(
                    "api-server", "-H", "127.0.0.1", "-p", str(self.api_port), "--workers", "1", "--apps", "execution"
                )
                start("dag-processor")
                wait_until(lambda: listens(self.api_port), 180, "the API server")
            # Without -s the scheduler serves logs on every interface.
            start("scheduler", "-s")
            yield processes


def on_sqlite(release: str, home: Path, **env: str) -> Airflow:
    """An Airflow with a migrated SQLite database."""
    cache = SANDBOX / "migrated" / f"sqlite-{release}"
    with built_once(cache) as needed:
        if needed:
            Airflow(release, cache).migrate()
    airflow = Airflow(release, home, **env)
    for part in cache.glob("airflow.db*"):
        shutil.copy(part, home)
    return airflow


def migrated_database(release: str, server: Postgres) -> str:
    """The name of a new database with the release's tables."""
    cache = SANDBOX / "migrated" / f"postgres-{release}"
    database = server.create()
    with built_once(cache) as needed:
        if needed:
            Airflow(release, cache, server.url(database)).migrate()
            server.client("pg_dump", database, "--no-owner", "-f", cache / "dump.sql")
            return database
    server.client("psql", database, "-q", "-v", "ON_ERROR_STOP=1", "-f", cache / "dump.sql")
    return database
