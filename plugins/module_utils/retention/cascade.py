"""The walk of foreign keys from a table down to all that hangs on it. Counting, deleting and archiving share it."""

from __future__ import annotations

from typing import Collection, Iterator, NamedTuple

from ..errors import Refusal
from ..metadata.dialects import Dialect
from ..metadata.schema import ForeignKey, Schema, Table

# Tables that belong to a run by its date, with no foreign key to say so: before 2.3, and sla_miss throughout.
_TIED_BY_DATE = ("task_instance", "xcom", "task_fail", "rendered_task_instance_fields", "sensor_instance", "sla_miss")
_NEVER_HISTORY = ("connection", "variable", "slot_pool", "ab_user", "trigger", "dag", "dataset", "asset")
# Its rows refer to rows of the same run, which go in the same statement.
SELF_CONTAINED = ("dynamic_region",)


class Step(NamedTuple):
    """A table, and the foreign keys that lead to it from the root."""

    table: Table
    path: tuple[ForeignKey, ...]
    has_children: bool

    @property
    def unlinks(self) -> bool:
        return bool(self.path) and self.path[-1].on_delete == "SET NULL"

    def condition(self, dialect: Dialect, root: str) -> str:
        """Which rows of the table hang on the root's rows that meet a condition."""
        for key in self.path:
            own, theirs = (", ".join(map(dialect.quote, columns)) for columns in (key.columns, key.parent_columns))
            parents = f"SELECT {theirs} FROM {key.parent.sql} WHERE {root}"
            root = f"({own}) IN ({parents})"
            if dialect.name == "sqlite" and len(key.columns) > 1:
                # SQLite would scan the child table for that.
                pairs = zip(map(dialect.quote, key.columns), map(dialect.quote, key.parent_columns))
                matches = " AND ".join(f"c.{column} = p.{other}" for column, other in pairs)
                root = f"rowid IN (SELECT c.rowid FROM ({parents}) p CROSS JOIN {key.child.sql} c ON {matches})"
        return root

    def deletion(self, dialect: Dialect, root: str) -> str:
        if dialect.name != "postgresql" or not self.path:
            return f"DELETE FROM {self.table.sql} WHERE {self.condition(dialect, root)}"
        # For an IN, PostgreSQL would first weed out duplicate keys, and then probe even a small table for each.
        *above, key = self.path
        parents = Step(key.parent, tuple(above), True).condition(dialect, root)
        keys = ", ".join(f"{dialect.quote(name)} AS _key{place}" for place, name in enumerate(key.parent_columns))
        matches = " AND ".join(f"{dialect.quote(name)} = _key{place}" for place, name in enumerate(key.columns))
        joined = f"(SELECT {keys} FROM {key.parent.sql} WHERE {parents}) _parent"
        return f"DELETE FROM {self.table.sql} USING {joined} WHERE {matches}"


def references(schema: Schema) -> list[ForeignKey]:
    declared = list(dict.fromkeys(schema.foreign_keys))
    date = ("dag_id", "execution_date")
    tied = [schema[name] for name in _TIED_BY_DATE if name in schema and "execution_date" in schema[name]]
    if "execution_date" not in schema["dag_run"]:
        return declared
    return declared + [ForeignKey(table, date, schema["dag_run"], date, "CASCADE") for table in tied]


def walk(schema: Schema, root: str, not_into: Collection[str] = ()) -> list[Step]:
    """Children come before their parents. The caller makes sure that no row of `not_into` refers to what goes."""
    keys = references(schema)

    def below(table: Table, path: tuple[ForeignKey, ...]) -> Iterator[Step]:
        children = [key for key in keys if key.parent is table and (path or key.child.name not in not_into)]
        children = [key for key in children if not (key.child is table and table.name in SELF_CONTAINED)]
        # Unlinking comes last, so that a row which also goes is archived as it was.
        for key in sorted(children, key=lambda key: (key.on_delete == "SET NULL", key.child.name)):
            _require_safe(key, path)
            if key.on_delete == "SET NULL":
                yield Step(key.child, (*path, key), False)
            else:
                yield from below(key.child, (*path, key))
        yield Step(table, path, bool(children))

    return list(below(schema[root], ()))


def _require_safe(key: ForeignKey, path: tuple[ForeignKey, ...]) -> None:
    ancestors = {key.parent.name, *(step.parent.name for step in path)}
    if key.on_delete not in ("CASCADE", "SET NULL"):
        why = f"is ON DELETE {key.on_delete}. Make it CASCADE or SET NULL"
    elif key.on_delete == "SET NULL":
        why = "" if key.child.key else "sets NULL in a table with no primary key. Add one"
    elif key.child.name in {*ancestors, *_NEVER_HISTORY, "dag_run"}:
        why = "would cascade to rows that stay. Make it SET NULL"
    elif key.child.name == "task_instance" and key.parent.name != "dag_run":
        why = "would cascade to tasks that stay. Make it SET NULL"
    else:
        why = ""
    if why:
        raise Refusal(
            f"The foreign key from {key.child.name} ({', '.join(key.columns)}) to {key.parent.name} {why}, or drop it."
        )
