"""A clock for measurements that a busy host should not inflate."""

from __future__ import annotations

import os
import time
from contextlib import suppress


class Stopwatch:
    """Elapsed time, less what the main thread spent waiting for a free core. Any thread may read it."""

    def __init__(self) -> None:
        self._schedstat: int | None = None
        with suppress(OSError):
            self._schedstat = os.open(f"/proc/{os.getpid()}/schedstat", os.O_RDONLY)
        # As of the last reading, the seconds that the main thread has run; 0 where the system does not say.
        self.ran = self._waited = 0.0
        self._start = self._less_waits(time.monotonic())

    def seconds(self, until: float | None = None) -> float:
        """`until` is a moment ago, by time.monotonic."""
        return max(self._less_waits(until or time.monotonic()) - self._start, 0.0)

    def _less_waits(self, moment: float) -> float:
        if self._schedstat is not None:
            with suppress(OSError, ValueError):  # the measured code may close any descriptor
                self.ran, self._waited = (int(each) / 1e9 for each in os.pread(self._schedstat, 100, 0).split()[:2])
        return moment - self._waited
