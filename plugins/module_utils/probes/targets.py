"""The functions that reach outside the process, and how to name what each is aimed at without naming a secret."""

from __future__ import annotations

import os
import re
import shlex
from typing import Any, Callable, Mapping, NamedTuple


class Watched(NamedTuple):
    attribute: str
    kind: str
    # Takes the call's own arguments.
    target: Callable[..., Any]


def address(host: Any, port: Any = None) -> str:
    # A URL pasted where a host belongs may bring its login and query along.
    name = re.split(r"[/?]", os.fsdecode(host).rpartition("@")[2].rpartition("://")[2])[0] or os.fsdecode(host)
    return f"{name}:{port}" if port else name


def database(options: Mapping[str, Any]) -> str:
    name = options.get("dbname") or options.get("database") or options.get("db") or ""
    host = options.get("host") or options.get("server") or "localhost"
    return f"{address(host, options.get('port'))}/{os.fsdecode(name)}".rstrip("/")


def program(command: Any) -> str:
    """Only the program: its arguments and variables may hold a credential."""
    words = shlex.split(os.fsdecode(command)) if isinstance(command, (str, bytes, os.PathLike)) else list(command)
    words = [os.fsdecode(word) for word in words]
    if words[1:2] == ["-c"] and os.path.basename(words[0]) in ("sh", "bash"):
        return program(words[2])
    return os.path.basename(next(word for word in words if not re.match(r"\w+=", word)))


def _first_text(*arguments: Any, **options: Any) -> Any:
    named = [options[name] for name in ("key", "conn_id", "prefix") if name in options]
    return next((value for value in (*named, *arguments) if isinstance(value, str)), "all")


def _psycopg2(dsn: str, *_: Any, **__: Any) -> str:
    from psycopg2.extensions import parse_dsn

    return database(parse_dsn(dsn))


def _psycopg(_: Any, conninfo: str = "", **options: Any) -> str:
    parse = __import__("psycopg.conninfo").conninfo.conninfo_to_dict
    return database({**parse(conninfo), **options})


def _by_keyword(*_: Any, **options: Any) -> str | None:
    """A connection string is not taken apart: drivers quote passwords in too many ways."""
    return database(options) if options.keys() & {"host", "server"} else None


def _methods(owner: str, kind: str, names: str) -> list[Watched]:
    return [Watched(f"{owner}.{name}", kind, _first_text) for name in names.split()]


_VARIABLE = _methods(
    "Variable", "variable", "get aget set aset setdefault update delete adelete keys get_variable_from_secrets"
)
_CONNECTION = _methods("Connection", "connection", "get async_get get_connection_from_secrets")
_CONNECT = [Watched("connect", "database", _by_keyword)]

# By module. Drivers written in C open their sockets where Python cannot see it.
WATCHED: dict[str, list[Watched]] = {
    "airflow.models.variable": _VARIABLE,
    "airflow.sdk.definitions.variable": _VARIABLE,
    "airflow.models.connection": _CONNECTION,
    "airflow.sdk.definitions.connection": _CONNECTION,
    "psycopg2": [Watched("_connect", "database", _psycopg2)],
    "psycopg": [
        Watched("Connection.connect", "database", _psycopg),
        Watched("connect", "database", lambda *arguments, **options: _psycopg(None, *arguments, **options)),
    ],
    "pymysql.connections": [Watched("Connection.connect", "database", lambda self, *_, **__: database(vars(self)))],
    "MySQLdb.connections": [Watched("Connection.__init__", "database", _by_keyword)],
    **dict.fromkeys(("mysql.connector", "pymssql", "pyodbc", "oracledb", "cx_Oracle"), _CONNECT),
    "grpc._channel": [
        Watched("_UnaryUnaryMultiCallable._blocking", "network", lambda self, *_, **__: address(self._target))
    ],
}
