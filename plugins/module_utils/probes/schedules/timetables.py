"""Steps through Airflow's timetables. What differs between releases in reaching them is kept here."""

from __future__ import annotations

import importlib.util
import json
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from functools import cached_property, lru_cache
from types import SimpleNamespace
from typing import Any, Iterator, NamedTuple

from ...errors import ToolkitError
from ...process import Json
from .zones import utc, zone_name, zone_named

# Each list is tried in order, newest release first.
_ENCODE = ("encoders:encode_timetable", "serialized_objects:encode_timetable", "serialized_objects:_encode_timetable")
_DECODE = ("decoders:decode_timetable", "serialized_objects:decode_timetable", "serialized_objects:_decode_timetable")
_CREATE = ("sdk.definitions.dag:_create_timetable", "models.dag:create_timetable")


class Run(NamedTuple):
    due: datetime
    # A run of a partitioned timetable has neither.
    start: datetime | None
    end: datetime | None


class CronKey(NamedTuple):
    """All that a cron timetable's ticks depend on, so that DAGs can share what was worked out from them."""

    expression: str
    zone: str

    def timetable(self) -> Any:
        if self not in _cron_timetables:
            _cron_timetables[self] = default_timetable(self.expression, zone_named(self.zone), intervals=True)
        return _cron_timetables[self]


# Making one is slow: Airflow also words the cron string in English.
_cron_timetables: dict[CronKey, Any] = {}


@dataclass
class Schedule:
    timetable: Any
    zone: str
    start: datetime | None
    end: datetime | None
    catchup: bool

    @classmethod
    def of(cls, facts: Json) -> Schedule:
        """From what the inspector noted about a DAG."""
        start, end = (facts[name] and datetime.fromisoformat(facts[name]) for name in ("start", "end"))
        return cls(_decoded(json.dumps(facts["timetable"])), facts["zone"], start, end, facts["catchup"])

    @property
    def kind(self) -> str:
        return type(self.timetable).__name__

    @property
    def summary(self) -> str:
        return str(self.timetable.summary)

    @property
    def _by_time(self) -> Any:
        """A schedule of "these assets or this timetable" leaves times to the latter."""
        return getattr(self.timetable, "timetable", self.timetable) if _is_airflows(self.timetable) else self.timetable

    @cached_property
    def crons(self) -> list[CronKey]:
        """The cron strings that decide when this timetable fires. A site's subclass may have rules of its own."""
        parts = getattr(self._by_time, "_timetables", [self._by_time])
        crons = (part for part in parts if hasattr(part, "_expression") and _is_airflows(part))
        found = {CronKey(cron._expression, zone_name(cron._timezone)): cron for cron in crons}
        _cron_timetables.update(found)
        return list(found)

    @property
    def delta(self) -> Any:
        """The timedelta or relativedelta between runs, if that is how the schedule is given."""
        return getattr(self._by_time, "_delta", None) if _is_airflows(self._by_time) else None

    @property
    def repeats(self) -> bool:
        return bool(getattr(self.timetable, "periodic", True)) and self.summary != "@continuous"

    @property
    def has_intervals(self) -> bool:
        return any(base.__name__ == "_DataIntervalTimetable" for base in type(self._by_time).__mro__)

    def runs(self, now: datetime, last: Run | None = None) -> Iterator[Run]:
        """The runs that a scheduler creates from now on: it asks for each as soon as the one before is due."""
        from airflow.timetables.base import TimeRestriction

        restriction = TimeRestriction(as_pendulum(self.start), as_pendulum(self.end), self.catchup)
        if last and last.start and not last.end:
            # Runs from before Airflow 2.2 have only a logical date.
            last = next(self.between(last.start, None), None)
        while True:
            with _clock_at(now, self._by_time):
                run = self._after(last, restriction)
            if run is None or (last and run.due <= last.due and run.start == last.start):
                return
            yield run
            last, now = run, max(now, run.due)

    def between(self, earliest: datetime, latest: datetime | None) -> Iterator[Run]:
        """The runs of a range whatever the DAG's own dates, which is what a backfill asks."""
        return Schedule(self.timetable, self.zone, earliest, latest, catchup=True).runs(earliest)

    def manual_run(self, at: datetime) -> Run:
        interval = self.timetable.infer_manual_data_interval(run_after=as_pendulum(at))
        return Run(at, utc(interval.start), utc(interval.end))

    def _after(self, last: Run | None, restriction: Any) -> Run | None:
        from airflow.timetables.base import DagRunInfo, DataInterval

        interval = DataInterval(as_pendulum(last.start), as_pendulum(last.end)) if last and last.start else None
        if hasattr(self.timetable, "next_dagrun_info_v2"):
            previous = last and DagRunInfo(run_after=as_pendulum(last.due), data_interval=interval)
            info = self.timetable.next_dagrun_info_v2(last_dagrun_info=previous, restriction=restriction)
        else:
            info = self.timetable.next_dagrun_info(last_automated_data_interval=interval, restriction=restriction)
        if info is None:
            return None
        start, end = map(utc, info.data_interval) if info.data_interval else (None, None)
        return Run(utc(info.run_after), start, end)


def has_timetables() -> bool:
    """They came with Airflow 2.2."""
    return importlib.util.find_spec("airflow.timetables") is not None


def as_pendulum(moment: datetime | None) -> Any:
    import pendulum

    return moment and pendulum.DateTime(*moment.utctimetuple()[:6], moment.microsecond, tzinfo=zone_named("UTC"))


def next_tick(cron: Any, moment: datetime) -> datetime:
    """One step of a cron timetable, at a third of the cost of asking for a run."""
    return utc(cron._get_next(as_pendulum(moment)))


def previous_tick(cron: Any, moment: datetime) -> datetime:
    return utc(cron._get_prev(as_pendulum(moment)))


def encoded(timetable: Any) -> Json:
    answer: Json = _first_of("airflow.serialization.", _ENCODE)(timetable)
    return answer


def configured_timetable(schedule: str | timedelta, zone: tzinfo) -> Any:
    """What DAG(schedule=...) gets with the install's settings. Imports much of Airflow."""
    timetable = _first_of("airflow.", _CREATE)(schedule, zone)
    if hasattr(timetable, "next_dagrun_info"):
        return timetable
    # The task SDK's timetables only describe a schedule; the scheduler gets its own kind from them.
    return _first_of("airflow.serialization.", ("encoders:coerce_to_core_timetable",))(timetable)


def default_timetable(schedule: Any, zone: tzinfo, intervals: bool) -> Any:
    """Airflow 2's default for a cron string or a delta, or else Airflow 3's; None if this release lacks it."""
    given = "Cron" if isinstance(schedule, str) else "Delta"
    place = f"interval:{given}DataIntervalTimetable" if intervals else f"trigger:{given}TriggerTimetable"
    try:
        make = _first_of("airflow.timetables.", (place,))
    except ToolkitError:
        return None
    return make(schedule, timezone=zone) if isinstance(schedule, str) else make(schedule)


@lru_cache(maxsize=None)
def _decoded(text: str) -> Any:
    return _first_of("airflow.serialization.", _DECODE)(json.loads(text))


@lru_cache(maxsize=None)
def _first_of(package: str, places: tuple[str, ...]) -> Any:
    for place in places:
        module, _, name = place.partition(":")
        try:
            return getattr(importlib.import_module(package + module), name)
        except (ModuleNotFoundError, AttributeError):
            continue
    raise ToolkitError(f"This release of Airflow has no {package}{places[0]}.")


def _is_airflows(timetable: Any) -> bool:
    return type(timetable).__module__.startswith("airflow.timetables.")


@contextmanager
def _clock_at(now: datetime, timetable: Any) -> Iterator[None]:
    """Without catchup a timetable reads the clock, by one of several means."""
    import pendulum

    def pendulum_now(tz: Any = None) -> Any:
        return as_pendulum(now).in_timezone(tz or "local")

    patches: list[tuple[Any, str, Any]] = [
        (pendulum, "now", pendulum_now),
        (pendulum.DateTime, "now", staticmethod(pendulum_now)),
    ]
    for name in {base.__module__ for base in type(timetable).__mro__}:
        module = sys.modules.get(name)
        for owner in (module, getattr(module, "timezone", None)):
            if "utcnow" in getattr(owner, "__dict__", ()):
                patches.append((owner, "utcnow", lambda: now))
        if name.startswith("airflow.") and getattr(module, "time", None) is sys.modules["time"]:
            patches.append((module, "time", SimpleNamespace(time=now.timestamp)))
    with ExitStack() as stack:
        for owner, name, stand_in in patches:
            stack.callback(setattr, owner, name, vars(owner)[name])
            setattr(owner, name, stand_in)
        yield
