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
        self._waited = 0.0
        self._start = self._now()

    def seconds(self) -> float:
        return max(self._now() - self._start, 0.0)

    def _now(self) -> float:
        if self._schedstat is not None:
            with suppress(OSError, ValueError, IndexError):  # the measured code may close any descriptor
                self._waited = int(os.pread(self._schedstat, 100, 0).split()[1]) / 1e9
        return time.monotonic() - self._waited
