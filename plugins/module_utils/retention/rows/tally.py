"""What the row pass has done so far, and all that one slice hands to the next."""

from __future__ import annotations

import threading
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Iterable

from .eraser import Change

_lock = threading.Lock()


@dataclass
class Tally:
    position: int = 0
    runs_done: bool = False
    tables_done: list[str] = field(default_factory=list)
    cursor: Any = None
    rows: dict[str, int] = field(default_factory=dict)
    unlinked: dict[str, int] = field(default_factory=dict)
    kept: dict[str, int] = field(default_factory=dict)
    staying: list[int] = field(default_factory=list)
    left: dict[str, int] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    longest_transaction: float = 0.0
    seconds: float = 0.0

    def add(self, change: Change, seconds: float) -> None:
        with _lock:
            self.rows = dict(Counter(self.rows) + change.removed)
            self.unlinked = dict(Counter(self.unlinked) + change.unlinked)
            self.longest_transaction = max(self.longest_transaction, round(seconds, 2))

    def keep(self, reason: str, runs: Iterable[int]) -> None:
        with _lock:
            for run in runs:
                self.staying.append(run)
                self.kept[reason] = self.kept.get(reason, 0) + 1

    def problem(self, text: str) -> None:
        if text not in self.problems and len(self.problems) < 10:
            self.problems.append(text)
