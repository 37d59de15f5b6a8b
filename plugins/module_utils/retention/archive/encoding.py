"""A row as one line of JSON, from which the same database gets the same values back."""

from __future__ import annotations

import json
from typing import Any, Iterable, Sequence

from ...metadata.dialects import Dialect
from ...metadata.schema import Table

_MYSQL_AS_TEXT = ("timestamp", "datetime", "date", "time", "decimal", "json")

_to_json = json.JSONEncoder(separators=(",", ":"), default=lambda blob: {"hex": bytes(blob).hex()}).encode


def encoded(dialect: Dialect, table: Table, columns: Sequence[str]) -> str:
    """What to select, for `lines`."""
    if dialect.name == "postgresql":
        # Every type has a text form that reads back exactly, and the server writes JSON far faster than Python.
        return f"array_to_json(ARRAY[{', '.join(f'{dialect.quote(column)}::text' for column in columns)}])::text"

    def value(column: str) -> str:
        kind, name = table.types[column], dialect.quote(column)
        if dialect.name == "mysql" and kind in _MYSQL_AS_TEXT:
            return f"CAST({name} AS CHAR)"
        # MySQL sends a FLOAT with only six digits.
        return f"{name} + 0e0" if dialect.name == "mysql" and kind == "float" else name

    return ", ".join(map(value, columns))


def lines(dialect: Dialect, rows: Iterable[Sequence[Any]]) -> list[str]:
    return [row[0] for row in rows] if dialect.name == "postgresql" else list(map(_to_json, rows))


def decode(rows: Sequence[str]) -> list[list[Any]]:
    values: list[list[Any]] = json.loads(f"[{','.join(rows)}]", object_hook=lambda blob: bytes.fromhex(blob["hex"]))
    return values
