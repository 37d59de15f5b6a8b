"""What clock changes do to a schedule, found by comparing its ticks with those of a clock that never changes."""

from __future__ import annotations

from collections import Counter
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from .timetables import CronKey, Schedule, next_tick, previous_tick
from .zones import DAY, HOUR, UTC, ClockChange, clock_changes, offset_at, wall, zone_named


class Effect(NamedTuple):
    """`kind` is moved, skipped, repeated, extra or shifted; or once or steady, which lose and move no run."""

    kind: str
    text: str

    @property
    def harmless(self) -> bool:
        return self.kind in ("once", "steady")


def effects(schedule: Schedule, upcoming: datetime) -> list[Effect]:
    """What the changes of the DAG's own zone do in the year ahead of `upcoming`."""
    found = []
    for cron in schedule.crons:
        for change in _changes_in_force(schedule, cron.zone, upcoming):
            found += _cron_effects(cron, change)
    if schedule.delta and _keeps_time_of_day(schedule):
        changes = _changes_in_force(schedule, schedule.zone, upcoming)
        if changes:
            text = f"An interval counts real time, so {_shifts(upcoming, schedule.zone, changes)}."
            found.append(Effect("shifted", text))
    return found


def drift(schedule: Schedule, upcoming: datetime, team_zone: str) -> str | None:
    """How a schedule in UTC, or at another fixed offset, moves against the team's clocks."""
    zone = schedule.crons[0].zone if schedule.crons else schedule.zone
    changes = _changes_in_force(schedule, team_zone, upcoming)
    if not changes or _changes_in_force(schedule, zone, upcoming) or not _keeps_time_of_day(schedule):
        return None
    if schedule.crons and not any(_fires_at_two_offsets(cron, team_zone, tuple(changes)) for cron in schedule.crons):
        return None
    return f"The schedule is in {zone}, which has no clock changes, so {_shifts(upcoming, team_zone, changes)}."


@lru_cache(maxsize=None)
def _fires_at_two_offsets(cron: CronKey, zone: str, changes: tuple[ClockChange, ...]) -> bool:
    """A yearly run is always in the same season."""
    ticks = [next_tick(cron.timetable(), change.at) for change in changes]
    ticks.append(previous_tick(cron.timetable(), changes[0].at))
    return len({offset_at(tick, zone_named(zone)) for tick in ticks}) > 1


def _changes_in_force(schedule: Schedule, zone: str, upcoming: datetime) -> list[ClockChange]:
    # Whole days, so that many DAGs share one search.
    changes = clock_changes(zone, upcoming.replace(hour=0, minute=0, second=0, microsecond=0) - DAY)
    return [
        change
        for change in changes
        if change.at + abs(change.after - change.before) >= upcoming
        and (schedule.end is None or change.at <= schedule.end + DAY)
    ]


def _shifts(due: datetime, zone: str, changes: list[ClockChange]) -> str:
    def local(offset: timedelta) -> str:
        return f"{due + offset:%H:%M}"

    later = ", then at ".join(f"{local(change.after)} from {change.at + change.after:%Y-%m-%d}" for change in changes)
    return f"in {zone} the run of {local(changes[0].before)} fires at {later}"


def _keeps_time_of_day(schedule: Schedule) -> bool:
    """Whether people can know the schedule by a local time, which one that fires every hour has none of."""
    if isinstance(schedule.delta, timedelta):
        return schedule.delta > HOUR and not (schedule.delta % DAY and DAY % schedule.delta)
    return bool(schedule.delta) or not all(_every_hour(cron.expression) for cron in schedule.crons)


def _every_hour(expression: str) -> bool:
    return "".join(expression.split()[1:2]) in ("*", "*/1", "0-23")


@lru_cache(maxsize=None)
def _cron_effects(key: CronKey, change: ClockChange) -> list[Effect]:
    expression, zone = key
    jump = change.after - change.before
    low, high = sorted((change.at + offset).replace(tzinfo=None) for offset in (change.before, change.after))
    day = f"On {change.at + change.after:%Y-%m-%d} in {zone}"
    if _every_hour(expression) and not jump % HOUR:
        return [Effect("steady", f"{day} runs keep their pace through the clock change, on a day of {_length(jump)}.")]

    # The same cron string in UTC names the wall-clock times that its author meant.
    steady, real = CronKey(expression, "UTC").timetable(), key.timetable()
    meant = [previous_tick(steady, low.replace(tzinfo=UTC))]
    while meant[-1].replace(tzinfo=None) < high + abs(jump):
        meant.append(next_tick(steady, meant[-1]))
    wanted = [tick.replace(tzinfo=None) for tick in meant[1:]]
    moment = meant[0] - offset_at(meant[0] - change.before, zone_named(zone))
    fired: list[tuple[datetime, datetime]] = []
    while len(fired) < 3 * len(wanted):
        moment = next_tick(real, moment)
        if wall(moment, zone_named(zone)) > wanted[-1]:
            break
        fired.append((wall(moment, zone_named(zone)), moment))

    times = Counter(local for local, _ in fired)
    missing = [tick for tick in wanted if tick not in times]
    extra = [local for local in times if local not in wanted]
    moved = [tick for tick in missing if tick + jump in extra]
    skipped = [tick for tick in missing if tick not in moved]
    extra = [local for local in extra if local - jump not in moved]
    found = []
    if moved:
        to = _times([tick + jump for tick in moved])
        found.append(Effect("moved", f"{day}, {_times(moved)} does not exist, so that run fires at {to}."))
    if skipped:
        cause = "does not exist" if all(low <= tick < high for tick in skipped) else "is passed over"
        found.append(Effect("skipped", f"{day}, {_times(skipped)} {cause} and gets no run of its own."))
    if extra:
        found.append(Effect("extra", f"{day} the clock change makes this release fire at {_times(extra, True)}."))
    twice = [local for local, count in times.items() if count > 1]
    if twice:
        found.append(Effect("repeated", f"{day}, {_times(twice)} comes twice and fires both times."))
    once = [(local, at) for local, at in fired if low <= local < high and times[local] == 1 and jump < timedelta()]
    if once:
        which = "second" if once[0][1] >= change.at else "first"
        text = f"{_times([local for local, _ in once])} comes twice and fires once, the {which} time"
        found.append(Effect("once", f"{day}, {text} ({once[0][1]:%H:%M} UTC)."))
    return found


def _length(jump: timedelta) -> str:
    return f"{(DAY - jump) / HOUR:g} hours"


def _times(moments: list[datetime], dated: bool = False) -> str:
    ends = [f"{moment:%Y-%m-%d %H:%M}" if dated else f"{moment:%H:%M}" for moment in (moments[0], moments[-1])]
    return ends[0] if len(moments) == 1 else " to ".join(ends)
