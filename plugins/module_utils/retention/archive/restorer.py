"""Puts the rows of one archive file back, in one transaction."""

from __future__ import annotations

from collections import Counter, defaultdict
from fnmatch import fnmatchcase
from operator import itemgetter
from typing import Any, Callable, Collection, Iterable, Iterator, List, Sequence, Tuple

from ...metadata.database import Database
from ...metadata.schema import Schema, Table
from ...metadata.sql import bind, rows_among
from ...process import Json
from ..cascade import references
from .encoding import decode, encoded, lines
from .files import Section

Row = List[Any]
Key = Tuple[Any, ...]

REMADE = "runs that were made or run again since"
ID_TAKEN = "rows whose id another row has taken"
NO_PARENT = "rows whose parent is gone"

_DAG_COLUMNS = ("dag_id", "source_dag_id", "target_dag_id")
_SAME_RUN = ("id", "dag_id", "run_id", "start_date", "end_date")
_VALUES_PER_STATEMENT = 20_000


def _getter(header: Json, columns: Sequence[str]) -> Callable[[Row], Key]:
    places = [header["columns"].index(column) for column in columns]
    return itemgetter(*places) if len(places) > 1 else lambda row: (row[places[0]],)


def _chunks(items: Sequence[Any], size: int) -> Iterator[Sequence[Any]]:
    return (items[start : start + size] for start in range(0, len(items), size))


class Restorer:
    def __init__(self, db: Database, schema: Schema, dags: Sequence[str], dry_run: bool) -> None:
        self._db, self._schema, self._dags, self._dry_run = db, schema, dags, dry_run
        self.restored: Counter[str] = Counter()
        self.relinked: Counter[str] = Counter()
        self.skipped: Counter[str] = Counter()
        self.dag_ids: set[str] = set()
        # By table, the archived rows that are in the database once we are done, and those of them that we put there.
        self._present: dict[str, list[tuple[Json, list[Row]]]] = defaultdict(list)
        self._new: dict[str, list[tuple[Json, list[Row]]]] = defaultdict(list)

    def restore(self, sections: Sequence[Section], needed: Collection[int], elsewhere: Collection[str]) -> None:
        """`needed` are events that chosen runs consumed; `elsewhere` are tables that other files restore."""
        decoded = [(section.header, decode(section.rows)) for section in sections]
        runs = next(((header, rows) for header, rows in decoded if header["table"] == "dag_run"), None)
        ours = self._own_runs(*runs) if runs and "parent" not in runs[0] else None
        for header, rows in decoded:
            if "parent" in header:
                rows = self._children_of(self._present, header, rows)
            elif header["table"] == "dag_run":
                rows = ours or []
            elif runs and ours is not None:
                rows = self._events_of(decoded, set(map(_getter(runs[0], ["id"]), ours)), header, rows)
            else:
                is_needed = header["table"].endswith("_event") and needed
                rows = [row for row in rows if self._is_chosen(header, row) or (is_needed and int(row[0]) in needed)]
            if header["action"] == "unlink":
                self._relink(header, rows)
            elif rows:
                self._insert(header, rows, elsewhere)

    def consumed_events(self, sections: Sequence[Section]) -> set[int]:
        events: set[int] = set()
        for header, text in sections:
            if header["table"] == "dag_run" and "parent" not in header:
                self._present["dag_run"] = [(header, [row for row in decode(text) if self._is_chosen(header, row)])]
            elif "event_id" in header["columns"] and header.get("parent", {}).get("table") == "dag_run":
                links = self._children_of(self._present, header, decode(text))
                events.update(int(event) for (event,) in map(_getter(header, ["event_id"]), links))
        return events

    def _is_chosen(self, header: Json, row: Row) -> bool:
        if not self._dags:
            return True
        dag_id = next((row[header["columns"].index(name)] for name in _DAG_COLUMNS if name in header["columns"]), None)
        return dag_id is not None and any(fnmatchcase(dag_id, pattern) for pattern in self._dags)

    def _own_runs(self, header: Json, rows: list[Row]) -> list[Row]:
        """The chosen runs that are either absent, or there just as they were archived."""
        table = self._schema["dag_run"]
        rows = [row for row in rows if self._is_chosen(header, row)]
        identity = _getter(header, _SAME_RUN)
        unchanged = self._existing(table, ["id"], map(_getter(header, ["id"]), rows), _SAME_RUN)
        others = [row for row in rows if identity(row) not in unchanged]
        for unique in (["id"], ["dag_id", "run_id"], ["dag_id", *table.having("logical_date", "execution_date")[:1]]):
            key = _getter(header, unique)
            taken = self._existing(table, unique, map(key, others))
            others = [row for row in others if key(row) not in taken]
        ours = [row for row in rows if identity(row) in unchanged] + others
        self.skipped[REMADE] += len(rows) - len(ours)
        self.dag_ids.update(identity(row)[1] for row in ours)
        return ours

    def _events_of(
        self, decoded: list[tuple[Json, list[Row]]], runs: set[Key], header: Json, rows: list[Row]
    ) -> list[Row]:
        """An event that comes back without one of its consumers' runs would start that DAG again."""
        lacking = {
            _getter(link, ["event_id"])(row)
            for link, links in decoded
            if link["table"] == "dagrun_asset_event"
            for row in links
            if _getter(link, ["dag_run_id"])(row) not in runs
        }
        key = _getter(header, ["id"])
        return [row for row in rows if key(row) not in lacking]

    def _keys(self, among: dict[str, list[tuple[Json, list[Row]]]], table: str, columns: Sequence[str]) -> set[Key]:
        return {key for header, rows in among[table] for key in map(_getter(header, columns), rows)}

    def _children_of(
        self, parents: dict[str, list[tuple[Json, list[Row]]]], header: Json, rows: list[Row]
    ) -> list[Row]:
        parent = header["parent"]
        keys, key = self._keys(parents, parent["table"], parent["columns"]), _getter(header, parent["by"])
        return [row for row in rows if key(row) in keys]

    def _insert(self, header: Json, rows: list[Row], elsewhere: Collection[str]) -> None:
        table, columns = self._schema[header["table"]], header["columns"]
        missing, there = self._split_by_presence(table, header, rows)
        missing = self._with_parents(table, header, missing, elsewhere)
        self._present[table.name].append((header, there + missing))
        self._new[table.name].append((header, missing))
        self.restored[table.name] += len(missing)
        dialect = self._db.dialect
        head = f"INSERT INTO {table.sql} ({', '.join(map(dialect.quote, columns))})"
        head += " OVERRIDING SYSTEM VALUE" if dialect.name == "postgresql" else ""
        for chunk in () if self._dry_run else _chunks(missing, _VALUES_PER_STATEMENT // len(columns)):
            self._db.insert(head, chunk)

    def _split_by_presence(self, table: Table, header: Json, rows: list[Row]) -> tuple[list[Row], list[Row]]:
        # A child of a row that was missing is missing too, unless its key is a number that SQLite has used again.
        may_reuse = self._db.dialect.name == "sqlite" and table.key == ("id",)
        certain = self._children_of(self._new, header, rows) if "parent" in header and not may_reuse else []
        if len(certain) == len(rows):
            return rows, []
        if not table.key:
            return certain, []
        key = _getter(header, table.key)
        marks = [*table.key, *(header["parent"]["by"] if "parent" in header else table.having("dttm", *_DAG_COLUMNS))]
        found = self._existing(table, table.key, map(key, rows), marks)
        taken, mark = {each[: len(table.key)] for each in found}, _getter(header, marks)
        missing, there = [row for row in rows if key(row) not in taken], [row for row in rows if mark(row) in found]
        self.skipped[ID_TAKEN] += len(rows) - len(missing) - len(there)
        return missing, there

    def _with_parents(self, table: Table, header: Json, rows: list[Row], elsewhere: Collection[str]) -> list[Row]:
        """A link to something that is gone, such as a user, is set to NULL where it may be; else the row is skipped."""
        for link in references(self._schema):
            is_own_path = header.get("parent", {}).get("table") == link.parent.name
            if link.child is not table or is_own_path or not set(link.columns) <= set(header["columns"]):
                continue
            if link.parent is table or link not in self._schema.foreign_keys:
                continue
            if self._dry_run and link.parent.name in elsewhere and not self._present[link.parent.name]:
                continue
            key = _getter(header, link.columns)
            wanted = {each for each in map(key, rows) if None not in each}
            wanted -= self._keys(self._present, link.parent.name, link.parent_columns)
            gone = wanted - self._existing(link.parent, link.parent_columns, wanted)
            if gone and table.required.isdisjoint(link.columns):
                for row in (row for row in rows if key(row) in gone):
                    self.skipped[f"links from {table.name} to a {link.parent.name} that is gone"] += 1
                    for column in link.columns:
                        row[header["columns"].index(column)] = None
            elif gone:
                self.skipped[NO_PARENT] += sum(key(row) in gone for row in rows)
                rows = [row for row in rows if key(row) not in gone]
        return rows

    def _relink(self, header: Json, rows: list[Row]) -> None:
        table, quote = self._schema[header["table"]], self._db.dialect.quote
        link = header["parent"]["by"]
        key, target = _getter(header, table.key), _getter(header, link)
        current = self._existing(table, table.key, map(key, rows), [*table.key, *link])
        # In check mode, a row that another file would have restored is not there yet.
        absent = set(map(key, rows)) - {each[: len(table.key)] for each in current} if self._dry_run else set()
        for row in rows:
            if (*key(row), *[None] * len(link)) in current or key(row) in absent:
                self.relinked[table.name] += 1
                if not self._dry_run:
                    values = ", ".join(f"{quote(name)} = {bind(value)}" for name, value in zip(link, target(row)))
                    where = rows_among([quote(name) for name in table.key], [key(row)])
                    self._db.execute(f"UPDATE {table.sql} SET {values} WHERE {where}")

    def _existing(
        self, table: Table, columns: Sequence[str], keys: Iterable[Key], shown: Sequence[str] | None = None
    ) -> set[Key]:
        """The `shown` columns, as the archive would hold them, of the rows that have these keys."""
        dialect = self._db.dialect
        select = f"SELECT {encoded(dialect, table, shown or columns)} FROM {table.sql} WHERE "
        quoted = [dialect.quote(column) for column in columns]
        found: set[Key] = set()
        for chunk in _chunks([key for key in keys if None not in key], 5000 if len(columns) == 1 else 200):
            found.update(map(tuple, decode(lines(dialect, self._db.stream(select + rows_among(quoted, chunk))))))
        return found
