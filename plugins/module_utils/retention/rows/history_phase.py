"""Removes the old rows of one history table, a range of keys at a time."""

from __future__ import annotations

import threading
import time
from functools import partial
from typing import Any, Container, Iterator, NamedTuple, Sequence

from ...metadata.sql import all_of, among
from ..cascade import walk
from ..context import Context
from ..pace import Pace
from .batches import Batcher
from .eraser import Eraser
from .history import Expiry, History
from .tally import Tally

_FEW_ROWS = 20_000
# Plain rows go so fast that a larger batch is a burst of WAL, which every commit of Airflow's then waits to flush.
_MOST_ROWS = 10_000


class Range(NamedTuple):
    after: Any
    last: Any
    size: int


class HistoryPhase:
    def __init__(self, context: Context, history: History, gone: Container[int]) -> None:
        self._context, self._history, self._gone = context, history, gone
        self._expiry = Expiry(context, history)
        self._db_lock = threading.Lock()
        self._took_last_range = False
        self._steps = walk(context.schema, history.table.name, history.users)
        # Rows that a foreign key can point at are locked by name, and each may cost a scan of the table that points.
        self._is_parent = any(key.parent is history.table for key in context.schema.foreign_keys)
        least, most = (5, 2000) if self._is_parent or history.condition else (1000, _MOST_ROWS)
        self._batcher: Batcher[Range] = Batcher(least, most, self._halves)

    def extent(self) -> Range | None:
        """The keys between which old rows lie."""
        expiry, history = self._expiry, self._history
        old = expiry.older_than(self._context.policy.latest_for_rows())
        is_number = "int" in history.table.types[history.cursor]
        ends = f"min(h.{expiry.key}) - 1, max(h.{expiry.key})" if is_number else "NULL, NULL"
        after, last, count = self._context.db.rows(f"SELECT {ends}, count(*) FROM {expiry.source} WHERE {old}")[0]
        return Range(after, last, count) if count else None

    def may_have_work(self) -> bool:
        """Exact when few rows are old, as on the day after a clean-up, and quick either way."""
        extent = self.extent()
        return bool(extent and (extent.size > _FEW_ROWS or self.count(extent)))

    def count(self, part: Range) -> int:
        db = self._context.db
        condition = self._expiry.condition(db, part.after, part.last, self._gone)
        return int(db.value(f"SELECT count(*) FROM {self._history.table.sql} WHERE {condition}"))

    def run(self, pace: Pace, erasers: Sequence[Eraser], tally: Tally) -> bool:
        def lane(eraser: Eraser, part: Range) -> None:
            self._batcher.attempt(part, part.size, partial(self._erase, eraser, tally))

        extent = self.extent()
        try:
            if extent:
                pace.drive(self._ranges(extent, tally), [partial(lane, each) for each in erasers])
            return not extent or self._took_last_range
        finally:
            for _, cause in self._batcher.failed:
                tally.problem(cause)

    @property
    def has_failed(self) -> bool:
        return bool(self._batcher.failed)

    def _ranges(self, extent: Range, tally: Tally) -> Iterator[Range]:
        after = extent.after if tally.cursor is None else tally.cursor
        while not self._took_last_range:
            size = self._batcher.size
            last = self._key_after(Range(after, extent.last, size), size)
            self._took_last_range = last is None or last == extent.last
            part = Range(after, extent.last if last is None else last, size)
            tally.cursor = after = part.last
            yield part

    def _key_after(self, within: Range, rows: int) -> Any:
        expiry = self._expiry
        where = expiry.between(within.after, within.last, f"h.{expiry.key}")
        with self._db_lock:
            key = self._context.db.value(
                f"SELECT h.{expiry.key} FROM {expiry.source} WHERE {where} ORDER BY 1 LIMIT 1 OFFSET {rows - 1}"
            )
        return key if key is None or isinstance(key, int) else str(key)

    def _halves(self, part: Range) -> list[Range]:
        size = part.size
        while size > 1:
            size, rest = size // 2, size - size // 2
            middle = self._key_after(part, size)
            if middle is not None and middle != part.last:
                return [Range(part.after, middle, size), Range(middle, part.last, rest)]
        return []

    def _erase(self, eraser: Eraser, tally: Tally, part: Range) -> bool:
        started = time.monotonic()
        db, table, key = eraser.db, self._history.table, self._expiry.key
        with eraser.transaction() as change:
            with eraser.on(table):
                condition = self._expiry.condition(db, part.after, part.last, self._gone)
                if self._is_parent and not eraser.dry_run:
                    locked = db.column(
                        f"SELECT {key} FROM {table.sql} WHERE {condition}{db.dialect.lock('SKIP LOCKED')}"
                    )
                    # Only now can nothing new start to use them.
                    again = self._expiry.condition(db, part.after, part.last, self._gone) if locked else ""
                    condition = all_of(among(key, locked), again)
            eraser.erase(self._steps, condition, [table])
        tally.add(change, time.monotonic() - started)
        return bool(change.removed)
