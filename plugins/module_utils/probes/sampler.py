"""Puts the time of a parse on the user's lines, by looking at the stack every few milliseconds."""

from __future__ import annotations

import threading
import time
from collections import defaultdict
from typing import NamedTuple

from ..process import Json
from .clock import Stopwatch
from .stacks import Chain, UserCode, module_being_loaded, module_of

# Tracing every line would slow imports several times, and so misstate the very costs in question.
_INTERVAL = 0.004
# A module that loads faster is not worth moving, and cannot be told from noise.
HEAVY_SECONDS = 0.02


class _Sample(NamedTuple):
    chain: Chain
    imports: str | None
    calls: str | None
    # The modules that are loading under the user's line, outermost first.
    loading: tuple[str, ...]
    in_airflow: bool


class Sampler:
    """Start it in the main thread."""

    def __init__(self, code: UserCode) -> None:
        self._code = code
        self._seconds: dict[_Sample, float] = defaultdict(float)
        self._stopwatch, self._counted = Stopwatch(), 0.0
        self._stalled_at: _Sample | None = None
        self._stopped = False
        self._sampling = threading.Lock()
        threading.Thread(target=self._run, daemon=True).start()

    def stop(self) -> Json:
        with self._sampling:
            self._stopped = True
        if self._stalled_at:
            self._charge(self._stalled_at, self._stopwatch.seconds())
        by_chain: dict[Chain, dict[_Sample, float]] = defaultdict(dict)
        modules: dict[str, float] = defaultdict(float)
        for sample, seconds in self._seconds.items():
            by_chain[sample.chain][sample] = seconds
            for name in set(sample.loading):
                modules[name] += seconds
        lines = [_line(chain, samples) for chain, samples in by_chain.items() if chain]
        heavy = {name: round(seconds, 4) for name, seconds in modules.items() if seconds >= HEAVY_SECONDS}
        return {"lines": [line for line in lines if line["seconds"] > 0], "heavy": heavy}

    def _run(self) -> None:
        while True:
            with self._sampling:
                if self._stopped:
                    return
                seen_at = time.monotonic()
                self._count(self._sample(), seen_at)
            # Reading the clock lets the main thread in. If it stayed long, it has just come out of a call into C,
            # and would be on another line after a sleep.
            if time.monotonic() - seen_at < _INTERVAL:
                time.sleep(_INTERVAL)

    def _sample(self) -> _Sample:
        stack = self._code.main_stack()
        loading = tuple(filter(None, map(module_being_loaded, stack.library_frames)))
        in_airflow = any(module_of(frame).startswith("airflow.") for frame in stack.library_frames[:1])
        return _Sample(stack.chain, stack.importing, stack.callee, loading, in_airflow)

    def _count(self, sample: _Sample, seen_at: float) -> None:
        ran_before, now = self._stopwatch.ran, self._stopwatch.seconds(seen_at)
        worked = self._stopwatch.ran - ran_before
        if ran_before and not worked:
            # Whether it is blocked or is waiting for a core is only known once it runs again.
            self._stalled_at = self._stalled_at or sample
            return
        if self._stalled_at:
            self._charge(self._stalled_at, now - worked)
            self._stalled_at = None
        self._charge(sample, now)

    def _charge(self, sample: _Sample, until: float) -> None:
        self._seconds[sample] += max(until - self._counted, 0.0)
        self._counted = max(until, self._counted)


def _line(chain: Chain, samples: dict[_Sample, float]) -> Json:
    """Described by what it spent most of its time on."""
    activities: dict[tuple[str | None, ...], float] = defaultdict(float)
    for sample, seconds in samples.items():
        activities[sample.imports, sample.calls, next(iter(sample.loading), None)] += seconds
    imports, calls, loads = max(activities, key=activities.__getitem__)
    seconds = round(sum(samples.values()), 4)
    in_airflow = 2 * sum(spent for sample, spent in samples.items() if sample.in_airflow) > seconds
    return {
        "chain": chain,
        "seconds": seconds,
        "imports": imports,
        "calls": calls,
        "loads": loads,
        "in_airflow": in_airflow,
    }
