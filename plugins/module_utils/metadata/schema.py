"""The live tables and foreign keys, read in three queries."""

from __future__ import annotations

import hashlib
import os
import socket
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from ..errors import Refusal
from .database import Database, as_utc


@dataclass(eq=False)
class Table:
    name: str  # with its schema in front, if that is not Airflow's
    sql: str
    types: dict[str, str] = field(default_factory=dict)
    required: set[str] = field(default_factory=set)
    key: tuple[str, ...] = ()

    def __contains__(self, column: str) -> bool:
        return column in self.types

    def having(self, *columns: str) -> list[str]:
        return [column for column in columns if column in self.types]


class ForeignKey(NamedTuple):
    child: Table
    columns: tuple[str, ...]
    parent: Table
    parent_columns: tuple[str, ...]
    on_delete: str


class Schema:
    def __init__(self, db: Database, name: str | None) -> None:
        dialect = db.dialect
        default, now, server = db.rows(dialect.about)[0]
        self.name: str = (name if dialect.name != "sqlite" else None) or default or "public"
        self.now = as_utc(now)
        if dialect.name == "sqlite":
            server = f"{socket.gethostname()} {os.path.realpath(server)}"
        self.identity = hashlib.sha256(f"{server} {self.name}".encode()).hexdigest()[:16]

        self.tables: dict[str, Table] = {}
        for (schema, table), group in groupby(db.rows(dialect.columns(self.name)), lambda row: row[:2]):
            columns = list(group)
            self.tables[self._label(schema, table)] = Table(
                self._label(schema, table),
                f"{dialect.quote(schema)}.{dialect.quote(table)}",
                {row[2]: row[3].split("(")[0] for row in columns},
                {row[2] for row in columns if row[4]},
                tuple(row[2] for row in sorted((row for row in columns if row[5]), key=lambda row: row[5])),
            )
        if not {"dag_run", "task_instance", "dag"} <= set(self.tables):
            raise Refusal(
                f"The database has no Airflow tables in schema {self.name}. Check its URL, and "
                "sql_alchemy_schema if the tables are elsewhere."
            )

        self.foreign_keys: list[ForeignKey] = []
        for _, group in groupby(db.rows(dialect.foreign_keys(self.name)), lambda row: row[:3]):
            pairs = list(group)
            child, parent = (self.tables.get(self._label(*pairs[0][at : at + 2])) for at in (1, 4))
            if child and parent:
                own, theirs = (tuple(pair[at] for pair in pairs) for at in (3, 6))
                self.foreign_keys.append(ForeignKey(child, own, parent, theirs, pairs[0][7]))

    def __contains__(self, table: str) -> bool:
        return table in self.tables

    def __getitem__(self, table: str) -> Table:
        return self.tables[table]

    def _label(self, schema: str, table: str) -> str:
        return table if schema == self.name else f"{schema}.{table}"
