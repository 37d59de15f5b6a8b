"""Throwaway database servers on free loopback ports."""

from __future__ import annotations

import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from . import SANDBOX
from .releases import built_once

_names = (f"db{os.getpid()}_{number}" for number in itertools.count())


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def wait_until(condition: Callable[[], object], seconds: float, what: str) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {seconds} s for {what}.")
        time.sleep(0.1)


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(
    command: list[Any], log: Path, stop: int = signal.SIGTERM, **options: Any
) -> Iterator[subprocess.Popen[bytes]]:
    """Runs a command in a process group of its own, and ends that group."""
    with log.open("ab") as output:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True, **options
        )
    try:
        yield process
    finally:
        process.send_signal(stop)
        with suppress(subprocess.TimeoutExpired):
            process.wait(5)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def binaries(program: str, package: str, *usual_places: Path) -> Path:
    """The folder of the system's program, else of conda-forge's build."""
    found: list[str | Path] = [*filter(None, [shutil.which(program)]), *usual_places]
    if found:
        return Path(found[0]).resolve().parent
    if not shutil.which("micromamba"):
        raise RuntimeError(f"Install {program}, or micromamba so that it can be fetched from conda-forge.")
    prefix = SANDBOX / package
    with built_once(prefix) as needed:
        if needed:
            subprocess.run(["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", package], check=True)
    return prefix / "bin"


class Postgres:
    def __init__(self, port: int, programs: Path) -> None:
        self.port, self.programs = port, programs

    def url(self, database: str, login: str = "postgres") -> str:
        return f"postgresql+psycopg2://{login}@127.0.0.1:{self.port}/{database}"

    def connect(self, database: str = "postgres") -> Any:
        import psycopg2

        connection = psycopg2.connect(host="127.0.0.1", port=self.port, user="postgres", dbname=database)
        connection.autocommit = True
        return connection

    def query(self, database: str, statement: str, *values: Any) -> list[Any]:
        with closing(self.connect(database)) as connection, connection.cursor() as cursor:
            cursor.execute(statement, values or None)
            return list(cursor.fetchall()) if cursor.description else []

    def create(self, template: str = "template0") -> str:
        name = next(_names)
        self.query("postgres", f"CREATE DATABASE {name} TEMPLATE {template}")
        return name

    def drop(self, database: str) -> None:
        self.query("postgres", f"DROP DATABASE {database} WITH (FORCE)")

    def client(self, program: str, database: str, *arguments: Any) -> str:
        address = ["-h", "127.0.0.1", "-p", str(self.port), "-U", "postgres", "-d", database]
        done = subprocess.run([self.programs / program, *address, *arguments], stdout=subprocess.PIPE, check=True)
        return done.stdout.decode()


@contextmanager
def postgres(**settings: str) -> Iterator[Postgres]:
    """The user `postgres` needs no password; every other user does."""
    programs = binaries("initdb", "postgresql", *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True))
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:
        data = Path(folder, "data")
        if user:
            shutil.chown(folder, user)
        initdb: list[Any] = [programs / "initdb", "-D", data, "-U", "postgres", "-E", "UTF8", "--no-locale", "-N"]
        subprocess.run(initdb, user=user, cwd=folder, check=True, capture_output=True)
        (data / "pg_hba.conf").write_text("host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 md5\n")
        server = Postgres(free_port(), programs)
        options = {"port": server.port, "listen_addresses": "127.0.0.1", "unix_socket_directories": "", **settings}
        command = [programs / "postgres", "-D", data, *(f"--{name}={value}" for name, value in options.items())]
        ready: list[Any] = [programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(server.port)]
        with running(command, Path(folder, "log"), signal.SIGQUIT, user=user, cwd=folder):
            wait_until(lambda: subprocess.run(ready).returncode == 0, 30, "PostgreSQL")
            yield server


class MySQL:
    def __init__(self, port: int) -> None:
        self.port = port

    def url(self, database: str) -> str:
        return f"mysql+pymysql://root@127.0.0.1:{self.port}/{database}"

    def connect(self, database: str | None = None) -> Any:
        import pymysql

        return pymysql.connect(host="127.0.0.1", port=self.port, user="root", database=database, autocommit=True)

    def query(self, database: str | None, statement: str, *values: Any) -> list[Any]:
        with closing(self.connect(database)) as connection, connection.cursor() as cursor:
            cursor.execute(statement, values or None)
            return list(cursor.fetchall())

    def create(self) -> str:
        name = next(_names)
        self.query(None, f"CREATE DATABASE {name} CHARACTER SET utf8mb4")
        return name


@contextmanager
def mysql(*settings: str) -> Iterator[MySQL]:
    with tempfile.TemporaryDirectory(prefix="mysql-") as folder:
        mysqld: list[Any] = [binaries("mysqld", "mysql-server") / "mysqld", "--no-defaults", f"--datadir={folder}/data"]
        mysqld += ["--user=root"] if os.geteuid() == 0 else []
        subprocess.run([*mysqld, "--initialize-insecure"], check=True, capture_output=True)
        server = MySQL(free_port())
        address = ["--bind-address=127.0.0.1", f"--port={server.port}", f"--socket={folder}/socket", "--mysqlx=OFF"]
        with running([*mysqld, *address, "--skip-log-bin", *settings], Path(folder, "log"), signal.SIGKILL):
            wait_until(lambda: listens(server.port), 60, "MySQL")
            yield server
