"""Runs batches side by side, until the slice or the time budget ends."""

from __future__ import annotations

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from typing import Callable, Iterator, Sequence, TypeVar

from ..process import Json
from .values import is_set, number

Batch = TypeVar("Batch")

# Each slice costs a fresh start, and Ctrl-C takes effect at its end.
FIRST_SLICE_SECONDS, SLICE_SECONDS = 10.0, 20.0


class Pace:
    def __init__(self, request: Json, start: datetime, share_of_budget: float = 1.0) -> None:
        self.pause = number("retention_pause_seconds", request.get("pause_seconds") or 0)
        budget = request.get("max_minutes")
        minutes = number("retention_max_minutes", budget) if is_set(budget) else float("inf")
        self._deadline = start.timestamp() + 60 * minutes * share_of_budget
        self._slice_end = time.time() + (SLICE_SECONDS if request.get("resume") else FIRST_SLICE_SECONDS)
        self._started = False

    @property
    def out_of_budget(self) -> bool:
        return time.time() >= self._deadline

    def drive(self, batches: Iterator[Batch], lanes: Sequence[Callable[[Batch], None]]) -> bool:
        """Whether all were done. A batch that was taken is always finished, and the first is always taken."""
        lock = threading.Lock()
        done = failed = False

        def run(work: Callable[[Batch], None]) -> None:
            nonlocal done, failed
            try:
                while True:
                    with lock:
                        late = self._started and time.time() >= min(self._deadline, self._slice_end)
                        if done or failed or late:
                            return
                        batch = next(batches, None)
                        if batch is None:
                            done = True
                            return
                        self._started = True
                    work(batch)
                    time.sleep(max(0.0, min(self.pause, self._deadline - time.time())))
            except BaseException:
                failed = True
                raise

        # A pause is meant to leave the server alone, which a second lane would defeat.
        with ThreadPoolExecutor(len(lanes)) as pool:
            list(pool.map(run, lanes[:1] if self.pause else lanes))
        return done


def until_done(job: Callable[[Json], Json], request: Json) -> Json:
    """Runs all slices of a job in this process."""
    while (result := job(request)).get("resume"):
        request = {**request, "resume": result["resume"]}
    return result
