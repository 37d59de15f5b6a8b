"""Sizes batches so that transactions stay short, and narrows a failure down to the rows that cause it."""

from __future__ import annotations

import threading
import time
from typing import Callable, Generic, Sequence, TypeVar

from ...errors import ToolkitError
from ...metadata.database import DatabaseError
from .eraser import TableError

Batch = TypeVar("Batch")

_AIM_SECONDS = 0.25
_FAILURES_IN_A_ROW = 3


class TooBig(Exception):
    """Asks for the batch to be split."""


class GaveUp(ToolkitError):
    pass


class Batcher(Generic[Batch]):
    def __init__(self, least: int, most: int, split: Callable[[Batch], Sequence[Batch]]) -> None:
        """`split` gives no parts for a batch that cannot be split.

        The floor matters where a statement has a fixed cost, such as scanning a table that lacks an index.
        """
        self.size, self._least, self.most, self._split = least, least, most, split
        self.failed: list[tuple[Batch, str]] = []
        self._in_a_row = 0
        self._lock = threading.Lock()

    def attempt(self, batch: Batch, size: int, work: Callable[[Batch], bool]) -> None:
        """`work` says whether it found anything to delete."""
        started = time.monotonic()
        whole = self._narrow(batch, work)
        factor = min(4.0, _AIM_SECONDS / max(time.monotonic() - started, 1e-4)) if whole else 0.5
        self.size = min(self.most, max(self._least, int(size * factor)))

    def _narrow(self, batch: Batch, work: Callable[[Batch], bool]) -> bool:
        try:
            if work(batch):
                self._in_a_row = 0
            return True
        except (TableError, DatabaseError, TooBig) as error:
            cause = str(error)
        parts = self._split(batch)
        for part in parts:
            self._narrow(part, work)
        if not parts:
            with self._lock:
                self.failed.append((batch, cause))
                self._in_a_row += 1
                if self._in_a_row >= _FAILURES_IN_A_ROW:
                    raise GaveUp(cause)
        return False
