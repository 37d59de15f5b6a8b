"""The copies that `airflow db clean` makes of what it deletes, and never removes."""

from __future__ import annotations

from ...metadata.database import DatabaseError
from ..context import Context

_PREFIX = "_airflow_deleted__"


def leftover_tables(context: Context) -> dict[str, int | None]:
    """Bytes by table name; None if unknown."""
    names = sorted(name for name in context.schema.tables if name.startswith(_PREFIX))
    sizes = table_sizes(context) if names else {}
    return {name: sizes.get(name) for name in names}


def table_sizes(context: Context) -> dict[str, int]:
    try:
        return {name: int(size) for name, size in context.db.stream(context.db.dialect.sizes(context.schema.name))}
    except DatabaseError:
        return {}  # an SQLite that was built without dbstat


def drop(context: Context, name: str) -> None:
    with context.db.transaction(context.db.dialect.begin_write):
        context.db.execute(f"DROP TABLE IF EXISTS {context.schema[name].sql}")
