"""Fresh sites, copied from one migrated database of each kind."""

import itertools
import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from harness import SANDBOX, servers
from harness.airflow import Airflow, migrated_database, on_sqlite
from harness.releases import CURRENT, OLDER, built_once

from .site import Site

EVERY_RELEASE = [*CURRENT, *(pytest.param(name, marks=pytest.mark.releases) for name in OLDER)]
ON_OTHER_DATABASES = [
    "2.11 sqlite",
    "3.4 sqlite",
    *(pytest.param(f"{name} mysql", marks=pytest.mark.releases) for name in CURRENT),
]
EVERYWHERE = [*EVERY_RELEASE, *ON_OTHER_DATABASES]


def on(*kinds):
    """Runs a test on sites of these kinds: a release, then a database if it is not PostgreSQL."""
    return pytest.mark.parametrize("site", kinds, indirect=True)


@pytest.fixture(scope="session")
def mysql():
    with servers.mysql("--innodb-flush-log-at-trx-commit=0", "--default-time-zone=+11:00") as server:
        yield server


def migrated_mysql(release, server):
    cache = SANDBOX / "migrated" / f"mysql-{release}"
    database = server.create()
    with built_once(cache) as needed:
        if needed:
            Airflow(release, cache, server.url(database)).migrate()
            tables = [row[0] for row in server.query(database, "SHOW TABLES")]
            statements = [server.query(database, f"SHOW CREATE TABLE `{table}`")[0][1] for table in tables]
            (cache / "tables.sql").write_text(";\n".join(statements))
            return database
    with closing(server.connect(database)) as connection:
        for statement in ["SET foreign_key_checks = 0", *(cache / "tables.sql").read_text().split(";\n")]:
            connection.query(statement)
    return database


@pytest.fixture(scope="session")
def open_folder():
    """Unlike pytest's own, other users can enter it."""
    with tempfile.TemporaryDirectory(prefix="toolkit-") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@pytest.fixture(scope="session")
def new_site(request, open_folder):
    templates, sites, numbers = {}, [], itertools.count()

    def make(kind="2.11"):
        release, _, database = kind.partition(" ")
        home = open_folder / f"site{next(numbers)}"
        if database == "sqlite":
            on_sqlite(release, home)
            with closing(sqlite3.connect(home / "airflow.db")) as connection:
                connection.execute("PRAGMA journal_mode = WAL")
            url = f"sqlite:///{home}/airflow.db"
        elif database == "mysql":
            server = request.getfixturevalue("mysql")
            url = server.url(migrated_mysql(release, server))
        else:
            server = request.getfixturevalue("postgres")
            templates[release] = templates.get(release) or migrated_database(release, server)
            url = server.url(server.create(templates[release]))
        for old in sites[:-3]:
            old.connection.close()
            if old.dialect == "postgresql":
                request.getfixturevalue("postgres").drop(old.url.rpartition("/")[2])
            shutil.rmtree(old.home, ignore_errors=True)
        sites[:] = [*sites[-3:], Site(url, home, kind)]
        sites[-1].release = release
        return sites[-1]

    return make


@pytest.fixture
def site(request, new_site):
    made = new_site(getattr(request, "param", "2.11"))
    with closing(made.connection):
        yield made
