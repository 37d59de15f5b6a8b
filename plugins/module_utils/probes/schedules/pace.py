"""How often a schedule fires: its coming week, and the runs that it owes. Stepping is slow, so little of it is done."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from datetime import datetime, time, timedelta, tzinfo
from functools import lru_cache
from itertools import islice, takewhile
from typing import Iterator, NamedTuple

from ...words import counted
from .timetables import CronKey, Run, Schedule, next_tick
from .zones import DAY, WEEK, offset_at, wall, zone_named

_MOST_IN_A_WEEK = 7 * 24 * 60
_MOST_STEPS = 2500
_MOST_RUNS_ASKED_FOR = 500
_SECOND = timedelta(seconds=1)


class Backlog(NamedTuple):
    runs: int
    exact: bool

    def __str__(self) -> str:
        return counted(self.runs, "run") if self.exact else f"about {int(float(f'{self.runs:.2g}')):,} runs"


class _Day(NamedTuple):
    midnight: datetime
    offsets: list[timedelta]
    steps: int


def backlog(schedule: Schedule, upcoming: Run | None, now: datetime, rough_above: int | None = None) -> Backlog:
    """The runs that are due at once, from `upcoming` on. A long count is finished from the pace so far."""
    if upcoming is None or upcoming.due > now:
        return Backlog(0, True)
    until = min(now, _last_firing(schedule, upcoming) or now)
    if schedule.catchup and isinstance(schedule.delta, timedelta):
        return Backlog((until - upcoming.due) // schedule.delta + 1, True)
    if schedule.catchup and len(schedule.crons) == 1:
        (cron,) = schedule.crons
        if rough_above is not None and cron.expression.split()[2:4] == ["*", "*"]:
            a_week, weeks = len(_cron_week(cron, now)), (until - upcoming.due) / WEEK
            if a_week * int(weeks) > 2 * rough_above:
                return Backlog(int(a_week * weeks), False)
        return _cron_count(cron, upcoming.due, until)
    later = takewhile(lambda run: run.due <= now, schedule.runs(now, upcoming))
    due = [upcoming, *islice(later, _MOST_RUNS_ASKED_FOR)]
    if len(due) <= _MOST_RUNS_ASKED_FOR or due[-1].due == upcoming.due:
        return Backlog(len(due), len(due) <= _MOST_RUNS_ASKED_FOR)
    return Backlog(int(len(due) * ((until - upcoming.due) / (due[-1].due - upcoming.due))), False)


def week_ahead(schedule: Schedule, upcoming: Run, now: datetime) -> list[datetime]:
    """When the schedule fires in the next seven days, once any backlog is done."""
    ticks, last = _week(schedule, upcoming, now), _last_firing(schedule, upcoming)
    return ticks[bisect_left(ticks, upcoming.due) : bisect_right(ticks, last) if last else None]


def first_after(now: datetime, schedule: Schedule, upcoming: Run) -> datetime:
    """The next firing that is not part of a backlog. For a timetable of unknown rules, now stands in."""
    if upcoming.due > now:
        return upcoming.due
    if schedule.crons:
        return min(_cron_after(key, now) for key in schedule.crons)
    if isinstance(schedule.delta, timedelta):
        return upcoming.due + ((now - upcoming.due) // schedule.delta + 1) * schedule.delta
    return upcoming.due if schedule.delta else now


def _last_firing(schedule: Schedule, upcoming: Run) -> datetime | None:
    """With data intervals the end date bounds logical dates, so one more firing follows it."""
    if not schedule.end or not schedule.has_intervals:
        return schedule.end
    if schedule.crons:
        return _cron_after(schedule.crons[0], schedule.end)
    return schedule.end + (upcoming.due - (upcoming.start or upcoming.due))


def _week(schedule: Schedule, upcoming: Run, now: datetime) -> list[datetime]:
    if schedule.crons:
        weeks = [_cron_week(key, now) for key in schedule.crons]
        return weeks[0] if len(weeks) == 1 else sorted({tick for week in weeks for tick in week})
    if isinstance(schedule.delta, timedelta):
        first = first_after(now, schedule, upcoming)
        ticks: Iterator[datetime] = (first + step * schedule.delta for step in range(_MOST_IN_A_WEEK))
    elif not schedule.repeats:
        ticks = iter([upcoming.due])
    else:
        # An interval of months keeps the phase of its start date; other timetables can begin anywhere.
        start = upcoming.start or upcoming.due
        since = start if schedule.delta else max(start, now - 2 * (upcoming.due - start))
        ticks = (run.due for run in islice(schedule.between(since, None), _MOST_IN_A_WEEK))
    return [tick for tick in takewhile(lambda tick: tick <= now + WEEK, ticks) if tick > now]


@lru_cache(maxsize=None)
def _cron_after(key: CronKey, moment: datetime) -> datetime:
    return next_tick(key.timetable(), moment)


@lru_cache(maxsize=None)
def _cron_week(key: CronKey, now: datetime) -> list[datetime]:
    ticks = (day.midnight + offset for day in _cron_days(key, now, now + WEEK) for offset in day.offsets)
    return [tick for tick in ticks if now < tick <= now + WEEK]


@lru_cache(maxsize=None)
def _cron_count(key: CronKey, first: datetime, last: datetime) -> Backlog:
    count = steps = 0
    for day in _cron_days(key, first, last):
        if steps > _MOST_STEPS:
            return Backlog(int(count * ((last - first) / (day.midnight - first))), False)
        count += bisect_right(day.offsets, last - day.midnight) - bisect_left(day.offsets, first - day.midnight)
        steps += day.steps
    return Backlog(count, True)


def _cron_days(key: CronKey, since: datetime, until: datetime) -> Iterator[_Day]:
    """A cron string fires at the same times on each of its days, so one with no clock change stands for the rest."""
    cron, zone = key.timetable(), zone_named(key.zone)
    usual: list[timedelta] = []
    tick = next_tick(cron, _midnight(since, zone) - _SECOND)
    while tick <= until:
        midnight, date = _midnight(tick, zone), wall(tick, zone).date()
        plain = offset_at(midnight - _SECOND, zone) == offset_at(midnight + DAY, zone)
        if plain and usual:
            yield _Day(midnight, usual, 1)
            tick = next_tick(cron, midnight + usual[-1])
            continue
        offsets: list[timedelta] = []
        while wall(tick, zone).date() == date and len(offsets) < _MOST_IN_A_WEEK:
            offsets.append(tick - midnight)
            tick = next_tick(cron, tick)
        yield _Day(midnight, offsets, len(offsets))
        usual = offsets if plain else usual


def _midnight(moment: datetime, zone: tzinfo) -> datetime:
    local = wall(moment, zone)
    return moment - (local - datetime.combine(local, time()))
