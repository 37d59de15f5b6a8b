"""SQL fragments that compose as plain strings and still reach the driver as bound values."""

from __future__ import annotations

import json
from typing import Any, Iterable, Sequence

_MARK = "\0"


def bind(value: Any) -> str:
    """A stand-in for a number, a text, or the bytes of a MySQL key; anything else is bound as its text."""
    if isinstance(value, bytes):
        return f"x'{value.hex()}'"
    return str(value) if type(value) is int else f"{_MARK}{json.dumps(value, default=str)}{_MARK}"


def among(expression: str, values: Iterable[Any]) -> str:
    listed = ",".join(map(bind, values))
    return f"{expression} IN ({listed})" if listed else "1=0"


def rows_among(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    if len(columns) == 1:
        return among(columns[0], (row[0] for row in rows))
    listed = ",".join(f"({','.join(map(bind, row))})" for row in rows)
    return f"({','.join(columns)}) IN ({listed})" if listed else "1=0"


def all_of(*conditions: str) -> str:
    return " AND ".join(f"({condition})" for condition in conditions if condition) or "1=1"


def any_of(*conditions: str) -> str:
    return "(" + (" OR ".join(f"({condition})" for condition in conditions if condition) or "1=0") + ")"


def first_of(*expressions: str) -> str:
    return f"coalesce({', '.join(expressions)})" if len(expressions) > 1 else expressions[0]


def separate(statement: str, placeholder: str) -> tuple[str, list[Any]]:
    """The statement as the driver wants it, and the values that were bound in it."""
    parts = statement.split(_MARK)
    texts = parts[::2]
    if len(parts) > 1 and placeholder == "%s":
        texts = [text.replace("%", "%%") for text in texts]
    return placeholder.join(texts), json.loads(f"[{','.join(parts[1::2])}]")
