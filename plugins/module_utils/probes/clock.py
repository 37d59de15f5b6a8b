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
        self._waited = 0
        # As of the last reading, the nanoseconds that the main thread has run; 0 where the system does not say.
        self.ran = 0
        self._start = self._now()

    def seconds(self) -> float:
        return max(self._now() - self._start, 0.0)

    def _now(self) -> float:
        if self._schedstat is not None:
            with suppress(OSError, ValueError):  # the measured code may close any descriptor
                self.ran, self._waited = map(int, os.pread(self._schedstat, 100, 0).split()[:2])
        return time.monotonic() - self._waited / 1e9
