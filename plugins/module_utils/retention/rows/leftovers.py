"""The copies that `airflow db clean` makes of what it deletes, and never removes."""

from __future__ import annotations

from ...metadata.database import DatabaseError
from ..context import Context

_PREFIX = "_airflow_deleted__"


def leftover_tables(context: Context) -> dict[str, int | None]:
    """Bytes by table name; None where SQLite was built without the means to tell."""
    names = sorted(name for name in context.schema.tables if name.startswith(_PREFIX))
    try:
        sizes = table_sizes(context) if names else {}
    except DatabaseError:
        sizes = {}
    return {name: sizes.get(name) for name in names}


def table_sizes(context: Context) -> dict[str, int]:
    db = context.db
    return {name: int(size) for name, size in db.stream(db.dialect.sizes(context.schema.name))}


def drop(context: Context, name: str) -> None:
    with context.db.transaction(context.db.dialect.begin_write):
        context.db.execute(f"DROP TABLE IF EXISTS {context.schema[name].sql}")
