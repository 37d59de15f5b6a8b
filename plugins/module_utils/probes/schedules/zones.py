"""Time zones as Airflow's own copy of pendulum knows them."""

from __future__ import annotations

import difflib
import re
from datetime import datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import NamedTuple

from ...errors import ToolkitError

UTC = timezone.utc
HOUR, DAY, WEEK, YEAR = timedelta(hours=1), timedelta(days=1), timedelta(days=7), timedelta(days=366)
OFFSET = r"(?:UTC|GMT)?([+-])(\d\d?)(?::?(\d\d))?"


class ClockChange(NamedTuple):
    at: datetime
    before: timedelta
    after: timedelta


@lru_cache(maxsize=None)
def zone_named(name: str, option: str = "The time zone") -> tzinfo:
    """Takes a name of the tz database in any case, or an offset."""
    import pendulum

    text = name.strip()
    offset = re.fullmatch(OFFSET, text, re.IGNORECASE)
    zone: tzinfo
    if text.upper() in ("UTC", "Z", "GMT"):
        zone = pendulum.timezone("UTC")
    elif offset and int(offset[2]) < 24:
        zone = pendulum.timezone(int(offset[1] + "1") * (int(offset[2]) * 3600 + int(offset[3] or 0) * 60))
    else:
        zone = pendulum.timezone(_spelling(text, option))
    return zone


@lru_cache(maxsize=None)
def _known_zones() -> dict[str, str]:
    import pendulum

    listed = pendulum.tz.timezones
    return {name.lower(): name for name in (listed() if callable(listed) else listed)}


def _spelling(text: str, option: str) -> str:
    known, wanted = _known_zones(), text.lower().replace(" ", "_")
    if wanted in known:
        return known[wanted]
    similar = [name for name in known if name.endswith("/" + wanted)] or difflib.get_close_matches(
        wanted, known, 1, 0.8
    )
    hint = f"Did you mean {known[similar[0]]}?" if similar else "Write a name such as Europe/Paris, or UTC."
    raise ToolkitError(f"{option}: {text!r} is not a time zone. {hint}")


def zone_name(zone: tzinfo) -> str:
    if type(zone).__name__ != "FixedTimezone":
        return str(getattr(zone, "name", zone))
    offset = zone.utcoffset(None)
    return offset_text(offset) if offset else "UTC"


def utc(moment: datetime) -> datetime:
    """A plain datetime: pendulum's own subtract and add by rules that differ between its releases."""
    return datetime.fromtimestamp(moment.timestamp(), UTC)


def offset_at(moment: datetime, zone: tzinfo) -> timedelta:
    import pendulum

    # Not astimezone: pendulum 2's zones give a plain datetime the wrong offset in an hour that comes twice.
    offset: timedelta = pendulum.from_timestamp(moment.timestamp(), zone).utcoffset()
    return offset


def offset_text(offset: timedelta) -> str:
    minutes = abs(int(offset.total_seconds())) // 60
    return f"{'-' if offset < timedelta() else '+'}{minutes // 60:02}:{minutes % 60:02}"


def wall(moment: datetime, zone: tzinfo) -> datetime:
    """What a clock in the zone shows."""
    return (utc(moment) + offset_at(moment, zone)).replace(tzinfo=None)


def shown(moment: datetime, zone: tzinfo = UTC) -> str:
    return wall(moment, zone).isoformat(" ", "minutes")


def in_zone(naive: datetime, zone: tzinfo) -> datetime:
    import pendulum

    return utc(pendulum.datetime(*naive.timetuple()[:6], naive.microsecond, tz=zone))


@lru_cache(maxsize=None)
def clock_changes(name: str, since: datetime) -> list[ClockChange]:
    """The zone's changes in the year that follows."""
    zone, changes = zone_named(name), []
    first = since.replace(second=0, microsecond=0)
    for day in range(YEAR.days):
        low, high = first + day * DAY, first + (day + 1) * DAY
        before, after = offset_at(low, zone), offset_at(high, zone)
        if before == after:
            continue
        while minutes := int((high - low).total_seconds()) // 120:
            middle = low + timedelta(minutes=minutes)
            low, high = (middle, high) if offset_at(middle, zone) == before else (low, middle)
        changes.append(ClockChange(high, before, after))
    return changes
