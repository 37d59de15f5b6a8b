"""One connection's transactions: counts or deletes rows along a walk, and archives them before the commit."""

from __future__ import annotations

import time
from collections import Counter
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from typing import Iterator, Sequence

from ...errors import ToolkitError
from ...metadata.database import Database, DatabaseError
from ...metadata.schema import Table
from ...metadata.sql import all_of, bind
from ..archive.encoding import encoded, lines
from ..archive.files import Archive, Section
from ..cascade import SELF_CONTAINED, Step
from ..context import Context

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
    def __init__(self, context: Context, db: Database, archive: Archive | None) -> None:
        self.db, self.dry_run, self._schema = db, context.dry_run, context.schema
        self._archive, self._skip_triggers = archive, bool(context.request.get("skip_fk_triggers"))
        self._seen_with_rows: set[Table] = set()
        self._change = Change()

    @contextmanager
    def transaction(self) -> Iterator[Change]:
        """The change is complete and committed once the block has ended without an error."""
        dialect, started = self.db.dialect, time.monotonic()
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
        if dialect.name == "sqlite" and not self.dry_run:
            # It has one writer at a time, and the others only look for their turn every tenth of a second.
            time.sleep(min(0.11, (time.monotonic() - started) / 2))

    @contextmanager
    def on(self, table: Table) -> Iterator[None]:
        try:
            yield
        except DatabaseError as error:
            raise TableError(table.name, error) from None

    def erase(self, steps: Sequence[Step], root: str, locked: Sequence[Table], may_cascade: bool = False) -> None:
        """The caller holds locks on the rows of the `locked` tables. Other parents are locked here, from the top.

        With `may_cascade`, a failure may name the parent of the table that caused it.
        """
        dialect = self.db.dialect
        for step in reversed(steps if dialect.locks_rows and not self.dry_run else ()):
            if step.has_children and step.table not in locked:
                with self.on(step.table):
                    rows = f"SELECT 1 FROM {step.table.sql} WHERE {step.condition(dialect, root)}{dialect.lock()}"
                    self.db.value(f"SELECT count(*) FROM ({rows}) locked")
        left_to_cascade = self._left_to_cascade(steps) if may_cascade else []
        counted_before = self._deleted_so_far(left_to_cascade)
        with_rows = self._with_rows(steps).difference(left_to_cascade)
        done: list[Step] = []
        for step in (step for step in steps if step.table in with_rows):
            with self.on(step.table):
                if self.dry_run:
                    # A row that two paths reach is deleted by the first.
                    same = (each for each in done if each.table is step.table and not each.unlinks)
                    not_yet = (f"({each.condition(dialect, root)}) IS NOT TRUE" for each in same)
                    count = self._count(step.table, all_of(step.condition(dialect, root), *not_yet))
                else:
                    count = self._apply(step, root)
            if count:
                (self._change.unlinked if step.unlinks else self._change.removed)[step.table.name] += count
            done.append(step)
        self._change.removed += self._deleted_so_far(left_to_cascade) - counted_before

    def _left_to_cascade(self, steps: Sequence[Step]) -> list[Table]:
        """PostgreSQL's triggers look for these rows anyway, and it counts what they delete. Looking twice is slower."""
        if self.db.dialect.name != "postgresql" or self.dry_run or self._archive or self._skip_triggers:
            return []
        by_hand = {step.table for step in steps if step.has_children or step.unlinks or not step.path}
        by_hand.update(step.table for step in steps if step.path and step.path[-1] not in self._schema.foreign_keys)
        return [table for table in {step.table for step in steps} - by_hand if table.name in self._counted_tables]

    @cached_property
    def _counted_tables(self) -> set[str]:
        """Those whose statistics tell: not a partitioned one, and none if statistics are off."""
        return set(
            self.db.column(
                f"""SELECT c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
                    WHERE n.nspname = {bind(self._schema.name)} AND c.relkind = 'r' AND NOT c.relhassubclass
                      AND current_setting('track_counts')::bool"""
            )
        )

    def _deleted_so_far(self, tables: Sequence[Table]) -> Counter[str]:
        counts = ", ".join(f"pg_stat_get_xact_tuples_deleted({bind(table.sql)}::regclass)" for table in tables)
        return Counter(
            dict(zip((table.name for table in tables), self.db.rows(f"SELECT {counts}")[0] if tables else ()))
        )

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

    def _apply(self, step: Step, root: str) -> int:
        table, dialect = step.table, self.db.dialect
        columns, condition, statement = list(table.types), step.condition(dialect, root), step.deletion(dialect, root)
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
            rows = lines(dialect, self.db.stream(f"SELECT {values} FROM {table.sql} WHERE {condition}{dialect.lock()}"))
            if self.db.execute(statement) > len(rows):
                raise DatabaseError("Rows appeared between archiving and deleting.")
        if rows:
            self._change.sections.append(Section.of(step, columns, rows))
        return len(rows)
