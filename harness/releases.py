"""Installs each Airflow release once, in a virtual environment of its own."""

from __future__ import annotations

import fcntl
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from . import SANDBOX


@dataclass(frozen=True)
class Release:
    version: str
    pythons: tuple[str, ...]
    extras: tuple[str, ...]
    # Old releases only install as of their own time.
    resolved_on: str | None = None


RELEASES = {
    "2.0": Release("2.0.2", ("3.8",), ("setuptools",), "2021-04-20"),
    "2.2": Release("2.2.5", ("3.8",), ("setuptools",), "2022-04-06"),
    "2.3": Release("2.3.4", ("3.9", "3.8"), ("setuptools",), "2022-08-25"),
    "2.7": Release("2.7.3", ("3.11", "3.10"), ("setuptools",), "2023-11-08"),
    "2.11": Release("2.11.2", ("3.11", "3.12", "3.10"), ("cryptography<47", "pymysql", "boto3")),
    "3.0": Release("3.0.6", ("3.12", "3.11"), ("asyncpg",), "2025-08-31"),
    "3.1": Release("3.1.8", ("3.12", "3.11"), ("asyncpg",), "2026-03-15"),
    "3.4": Release("3.4.1", ("3.12", "3.11", "3.13"), ("asyncpg", "psycopg[binary]", "pymysql", "aiomysql")),
}
CURRENT = ("2.11", "3.4")
OLDER = tuple(name for name in RELEASES if name not in CURRENT)


@contextmanager
def built_once(folder: Path) -> Iterator[bool]:
    """Yields whether the caller must build the folder. Safe across processes and after an interrupted build."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    done = folder / ".complete"
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        needed = not done.exists()
        if needed:
            shutil.rmtree(folder, ignore_errors=True)
        yield needed
        done.touch()


def interpreter(*versions: str) -> str:
    """An installed Python of one of the versions, else the first version's number, which makes uv fetch it."""
    for version in versions:
        in_pyenv = sorted(Path.home().glob(f".pyenv/versions/{version}.*/bin/python"))
        # The system's comes first because other users can run it too.
        for candidate in (f"/usr/bin/python{version}", *in_pyenv, shutil.which(f"python{version}")):
            if candidate and Path(candidate).exists() and "shims" not in str(candidate):
                return str(candidate)
    return versions[0]


def environment(folder: Path, python: str, *requirements: str) -> Path:
    """The interpreter of a virtual environment that holds the requirements."""
    with built_once(folder) as needed:
        if needed:
            subprocess.run(["uv", "venv", "--quiet", "--no-project", "--python", python, folder], check=True)
            install = ["uv", "pip", "install", "--quiet", "--compile-bytecode", "--python", str(folder)]
            subprocess.run([*install, *requirements], check=True)
    return folder / "bin" / "python"


def airflow_python(name: str) -> Path:
    release = RELEASES[name]
    as_of = ["--exclude-newer", release.resolved_on] if release.resolved_on else []
    packages = [f"apache-airflow=={release.version}", "psycopg2-binary", *release.extras]
    return environment(SANDBOX / "airflow" / name, interpreter(*release.pythons), *as_of, *packages)


if __name__ == "__main__":
    for wanted in sys.argv[1:]:
        print(airflow_python(wanted), flush=True)
