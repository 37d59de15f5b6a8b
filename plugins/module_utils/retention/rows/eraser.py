"""One connection's transactions: counts or deletes rows along a walk, and archives them before the commit."""

from __future__ import annotations

from collections import Counter
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Iterator, Sequence

from ...errors import ToolkitError
from ...metadata.database import Database, DatabaseError
from ...metadata.schema import Table
from ...metadata.sql import all_of
from ..archive.encoding import encoded, lines
from ..archive.files import Archive, Section
from ..cascade import SELF_CONTAINED, Step

SKIP_TRIGGERS = "SET LOCAL session_replication_role = replica"


class TableError(ToolkitError):
    """A statement on one table failed, and its transaction was rolled back."""

    def __init__(self, table: str, cause: object) -> None:
        super().__init__(f"Cannot delete from {table}. {cause}")


@dataclass
class Change:
    removed: Counter[str] = field(default_factory=Counter)
    unlinked: Counter[str] = field(default_factory=Counter)
    sections: list[Section] = field(default_factory=list)


class Eraser:
    def __init__(self, db: Database, dry_run: bool, archive: Archive | None, skip_triggers: bool) -> None:
        self.db, self.dry_run = db, dry_run
        self._archive, self._skip_triggers = archive, skip_triggers
        self._seen_with_rows: set[Table] = set()
        self._change = Change()

    @contextmanager
    def transaction(self) -> Iterator[Change]:
        """The change is complete and committed once the block has ended without an error."""
        dialect = self.db.dialect
        begin = dialect.begin_write
        if dialect.name == "postgresql":
            # A commit that a crash loses only leaves rows for the next run.
            begin += "; SET LOCAL synchronous_commit = off" + (f"; {SKIP_TRIGGERS}" if self._skip_triggers else "")
        self._change = Change()
        begin = dialect.begin_read if self.dry_run else begin
        with self.db.transaction(begin) if begin else nullcontext():
            yield self._change
            if self._archive and self._change.sections:
                self._archive.write(self._change.sections[::-1])

    @contextmanager
    def on(self, table: Table) -> Iterator[None]:
        try:
            yield
        except DatabaseError as error:
            raise TableError(table.name, error) from None

    def erase(self, steps: Sequence[Step], root: str, locked: Sequence[Table]) -> None:
        """The caller holds locks on the rows of the `locked` tables. Other parents are locked here, from the top."""
        dialect = self.db.dialect
        for step in reversed(steps if dialect.lock and not self.dry_run else ()):
            if step.has_children and step.table not in locked:
                with self.on(step.table):
                    rows = f"SELECT 1 FROM {step.table.sql} WHERE {step.condition(dialect, root)}{dialect.lock}"
                    self.db.value(f"SELECT count(*) FROM ({rows}) locked")
        with_rows = self._with_rows(steps)
        done: list[Step] = []
        for step in (step for step in steps if step.table in with_rows):
            condition = step.condition(dialect, root)
            with self.on(step.table):
                if self.dry_run:
                    # A row that two paths reach is deleted by the first.
                    same = (each for each in done if each.table is step.table and not each.unlinks)
                    not_yet = (f"({each.condition(dialect, root)}) IS NOT TRUE" for each in same)
                    count = self._count(step.table, all_of(condition, *not_yet))
                else:
                    count = self._apply(step, condition)
            if count:
                (self._change.unlinked if step.unlinks else self._change.removed)[step.table.name] += count
            done.append(step)

    def _with_rows(self, steps: Sequence[Step]) -> set[Table]:
        """Most child tables are empty at most sites, and looking in one costs an index probe for each parent row."""
        self._seen_with_rows.add(steps[-1].table)
        unknown = list({step.table: None for step in steps if step.table not in self._seen_with_rows})
        if unknown:
            try:
                probes = ", ".join(f"EXISTS (SELECT 1 FROM {table.sql})" for table in unknown)
                answers = self.db.rows(f"SELECT {probes}")[0]
            except DatabaseError:
                # From now on each is tried by itself, so that the next failure names its table.
                self._seen_with_rows.update(unknown)
                raise
            self._seen_with_rows.update(table for table, has_rows in zip(unknown, answers) if has_rows)
        return self._seen_with_rows

    def _count(self, table: Table, condition: str) -> int:
        return int(self.db.value(f"SELECT count(*) FROM {table.sql} WHERE {condition}"))

    def _apply(self, step: Step, condition: str) -> int:
        table, dialect = step.table, self.db.dialect
        columns, statement = list(table.types), f"DELETE FROM {table.sql} WHERE {condition}"
        if step.unlinks:
            link = step.path[-1].columns
            columns = [*table.key, *link]
            nulls = ", ".join(f"{dialect.quote(column)} = NULL" for column in link)
            statement = f"UPDATE {table.sql} SET {nulls} WHERE {condition}"
        if not self._archive:
            # MySQL and SQLite do not count a row that went by the table's own cascade.
            counted = self._count(table, condition) if table.name in SELF_CONTAINED else 0
            return max(counted, self.db.execute(statement))
        values = encoded(dialect, table, columns)
        if dialect.name == "postgresql" and not step.unlinks:
            rows = lines(dialect, self.db.stream(f"{statement} RETURNING {values}"))
        else:
            rows = lines(dialect, self.db.stream(f"SELECT {values} FROM {table.sql} WHERE {condition}{dialect.lock}"))
            if self.db.execute(statement) > len(rows):
                raise DatabaseError("Rows appeared between archiving and deleting.")
        if rows:
            self._change.sections.append(Section.of(step, columns, rows))
        return len(rows)
