"""How often a schedule fires: its coming week, and the runs that it owes."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from datetime import datetime, time, timedelta, tzinfo
from functools import lru_cache
from itertools import islice, takewhile
from typing import Iterator, NamedTuple

from .timetables import CronKey, Run, Schedule, next_tick
from .zones import DAY, WEEK, offset_at, wall, zone_named

_MOST_IN_A_WEEK = 7 * 24 * 60
_SECOND = timedelta(seconds=1)


class Backlog(NamedTuple):
    runs: int
    exact: bool

    def __str__(self) -> str:
        return counted(self.runs, "run") if self.exact else f"about {int(float(f'{self.runs:.2g}')):,} runs"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def backlog(schedule: Schedule, now: datetime, last: Run | None, exact_up_to: int) -> Backlog:
    """The runs that are due at once. Stepping is slow, so a larger number is worked out from the pace."""
    due = list(islice(takewhile(lambda run: run.due <= now, schedule.runs(now, last)), exact_up_to + 1))
    if len(due) <= exact_up_to:
        return Backlog(len(due), True)
    sampled = due[-1].due - due[0].due
    pace = (len(due) - 1) * (WEEK / sampled) if sampled >= WEEK else len(_week(schedule, due[0], now))
    remaining = max(min(now, schedule.end or now) - due[-1].due, timedelta())
    return Backlog(len(due) + int(pace * (remaining / WEEK)), False)


def week_ahead(schedule: Schedule, upcoming: Run, now: datetime) -> list[datetime]:
    """When the schedule fires in the next seven days, once any backlog is done."""
    ticks = _week(schedule, upcoming, now)
    # The end date bounds logical dates, which lie one interval before the firing.
    lag = upcoming.due - upcoming.start if upcoming.start and schedule.has_intervals else timedelta()
    return ticks[bisect_left(ticks, upcoming.due) : bisect_right(ticks, schedule.end + lag) if schedule.end else None]


def first_after(now: datetime, schedule: Schedule, upcoming: Run) -> datetime:
    """The next firing that is not part of a backlog. For a timetable of unknown rules, now stands in."""
    if upcoming.due > now:
        return upcoming.due
    if schedule.crons:
        return min(_cron_after(key, now) for key in schedule.crons)
    if isinstance(schedule.delta, timedelta):
        return upcoming.due + ((now - upcoming.due) // schedule.delta + 1) * schedule.delta
    return upcoming.due if schedule.delta else now


@lru_cache(maxsize=None)
def _cron_after(key: CronKey, now: datetime) -> datetime:
    return next_tick(key.timetable(), now)


def _week(schedule: Schedule, upcoming: Run, now: datetime) -> list[datetime]:
    if schedule.crons:
        weeks = [_cron_week(key, now) for key in schedule.crons]
        return weeks[0] if len(weeks) == 1 else sorted({tick for week in weeks for tick in week})
    if isinstance(schedule.delta, timedelta):
        first = first_after(now, schedule, upcoming)
        ticks: Iterator[datetime] = (first + step * schedule.delta for step in range(_MOST_IN_A_WEEK))
    elif not getattr(schedule.timetable, "periodic", True) or schedule.summary == "@continuous":
        ticks = iter([upcoming.due])
    else:
        # An interval of months keeps the phase of its start date; other timetables can begin anywhere.
        since = (
            (upcoming.start or now) if schedule.delta else now - 2 * (upcoming.due - (upcoming.start or upcoming.due))
        )
        ticks = (run.due for run in islice(schedule.between(since, None), _MOST_IN_A_WEEK))
    return [tick for tick in takewhile(lambda tick: tick <= now + WEEK, ticks) if tick > now]


@lru_cache(maxsize=None)
def _cron_week(key: CronKey, now: datetime) -> list[datetime]:
    """A cron string fires at the same times on each of its days, so one whole day stands for the rest."""
    cron, zone = key.timetable(), zone_named(key.zone)
    ticks: list[datetime] = []
    pattern: list[timedelta] = []
    tick = next_tick(cron, _midnight(now, zone) - _SECOND)
    while tick <= now + WEEK:
        midnight, date = _midnight(tick, zone), wall(tick, zone).date()
        plain = offset_at(midnight - _SECOND, zone) == offset_at(midnight + DAY, zone)
        if plain and pattern:
            ticks += [midnight + offset for offset in pattern]
            tick = next_tick(cron, ticks[-1])
            continue
        day: list[datetime] = []
        while wall(tick, zone).date() == date and len(day) < _MOST_IN_A_WEEK:
            day.append(tick)
            tick = next_tick(cron, tick)
        ticks += day
        if plain:
            pattern = [each - midnight for each in day]
    return [tick for tick in ticks if now < tick <= now + WEEK]


def _midnight(moment: datetime, zone: tzinfo) -> datetime:
    local = wall(moment, zone)
    return moment - (local - datetime.combine(local, time()))
