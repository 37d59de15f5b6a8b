"""Opens the metadata database. The only file that knows SQLAlchemy, whose releases 1.3 to 2.1 all pass through."""

from __future__ import annotations

import importlib.util
import os
import sys
import warnings
from typing import Any

from ..errors import Refusal, ToolkitError
from ..install.install import Install

_OPTIONS: dict[str, dict[str, Any]] = {
    "postgresql": {"connect_timeout": 10, "application_name": "airflow_ops.toolkit", "client_encoding": "utf8"},
    "mysql": {"connect_timeout": 10, "autocommit": True, "charset": "utf8mb4"},
    "sqlite": {"isolation_level": None, "check_same_thread": False},
}
_DRIVERS = {
    "postgresql": {"psycopg2": "psycopg2", "psycopg": "psycopg"},
    "mysql": {"mysqldb": "MySQLdb", "pymysql": "pymysql"},
    "sqlite": {"pysqlite": "sqlite3"},
}


def connect(install: Install) -> tuple[str, Any]:
    """The kind of database, and a DB-API connection to it in autocommit mode."""
    origin = install.database.origin
    if not importlib.util.find_spec("sqlalchemy"):
        raise ToolkitError(f"SQLAlchemy is not installed in {sys.executable}. Set airflow_python.")
    from sqlalchemy import create_engine
    from sqlalchemy.engine.url import make_url
    from sqlalchemy.pool import NullPool

    scheme, _, rest = str(install.database.value).partition("://")
    kind = {"postgres": "postgresql"}.get(scheme.split("+")[0], scheme.split("+")[0])
    if kind not in _DRIVERS or not rest:
        raise ToolkitError(f"{origin} is not a URL that starts with postgresql://, mysql:// or sqlite://.")
    try:
        url = make_url(f"{kind}+{_driver(kind)}://{rest}")
    except ValueError:
        url = None
    if url is None or "@" in f"{url.host}{url.database if kind != 'sqlite' else ''}":
        raise ToolkitError(f"{origin} is not a valid URL. Write an @ in the password as %40.")
    if kind == "sqlite" and not os.path.isfile(url.database or ""):
        raise Refusal(
            f"The SQLite file {url.database}, named by {origin}, does not exist. If the services get their "
            "database from the environment, set airflow_env, airflow_env_file or airflow_db_url."
        )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        dialect = create_engine(url, poolclass=NullPool).dialect
    arguments, options = dialect.create_connect_args(url)
    try:
        connection = dialect.connect(*arguments, **{**options, **_OPTIONS[kind]})
    except Exception as error:
        raise ToolkitError(f"Cannot connect to the database named by {origin}: {first_line(error)}") from None
    if kind == "postgresql":
        connection.autocommit = True
        if dialect.driver == "psycopg":
            # Prepares nothing on the server, which PgBouncer could not follow.
            connection.cursor_factory = sys.modules["psycopg"].ClientCursor
    return kind, connection


def first_line(error: Exception) -> str:
    """Later lines of a driver's message quote statements and rows."""
    return "".join(str(error).strip().splitlines()[:1]).rstrip(".") + "."


def _driver(kind: str) -> str:
    # The URL's own driver may be asynchronous, or absent beside an Airflow that runs in a container.
    for driver, module in _DRIVERS[kind].items():
        if importlib.util.find_spec(module):
            return driver
    package = {"postgresql": "psycopg2-binary", "mysql": "PyMySQL"}.get(kind, "sqlite3")
    raise ToolkitError(f"{sys.executable} has no {kind} driver. Set airflow_python, or install {package} there.")
