"""Reads dates, intervals and schedules as people type them, and refuses what could mean two things."""

from __future__ import annotations

import re
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from ..errors import ToolkitError
from ..probes.schedules.zones import DAY, OFFSET, UTC, in_zone, wall, zone_name, zone_named
from ..process import Json

_ZONE_NAME = re.compile(r"\s*(?:\[([\w/+-]+)\]|(?<![\w/])([A-Za-z]{2,}/[A-Za-z][\w/+-]*))$")
_OFFSET = re.compile(rf"(?:(?<=\d)Z|\b(?:Z|UTC|GMT)|(?<=\d)UTC|{OFFSET})$", re.IGNORECASE)
_TIME = re.compile(r"\d:\d\d|\dT\d|\d\s*[ap]m\b|(UTC|GMT)\s*$", re.IGNORECASE)
_DAYS_FROM_TODAY = {"yesterday": -1, "today": 0, "tomorrow": 1}
_UNITS = {
    "weeks": ("w", "wk", "week"),
    "days": ("d", "day"),
    "hours": ("h", "hr", "hour"),
    "minutes": ("m", "min", "minute"),
    "seconds": ("s", "sec", "second"),
}
_SPELLINGS = {name + end: unit for unit, names in _UNITS.items() for name in names for end in ("", "s")}
del _SPELLINGS["ms"]
_AMOUNT = r"(\d+(?:\.\d+)?)"


class Written(NamedTuple):
    local: datetime
    zone: str | None


def read_moment(value: object, option: str, zone: str) -> datetime:
    """`zone` applies where the value names none."""
    text = str(value).strip().lower()
    if text == "now":
        return datetime.now(UTC)
    if text in _DAYS_FROM_TODAY:
        value = wall(datetime.now(UTC), zone_named(zone)).date() + _DAYS_FROM_TODAY[text] * DAY
    written = read_date(value, option)
    return in_zone(written.local, zone_named(written.zone or zone, option))


def optional_moment(request: Json, name: str, zone: str) -> datetime | None:
    return read_moment(request[name], f"schedule_{name}", zone) if name in request else None


def zone_in(value: object, option: str) -> str | None:
    """The zone that a typed date names."""
    named = None if str(value).strip().lower() in ("now", *_DAYS_FROM_TODAY) else read_date(value, option).zone
    return named and zone_name(zone_named(named, option))


def read_date(value: object, option: str) -> Written:
    text, zone = " ".join(str(value).split()).strip("'\""), None
    named = _ZONE_NAME.search(text)
    if named:
        text, zone = text[: named.start()], named[1] or named[2]
    offset = _OFFSET.search(text)
    # Without a time before it, "-04" is the end of a date. The parser would also turn the sign of "UTC+10" around.
    if offset and (offset[0][0] not in "+-" or _TIME.search(text[: offset.start()])):
        text, zone = text[: offset.start()], zone or offset[0]
    readings = sorted({_parsed(text, value, option, day_first) for day_first in (False, not re.match(r"\d{4}", text))})
    if len(readings) > 1:
        either = " or ".join(f"{reading:%Y-%m-%d}" for reading in readings)
        raise ToolkitError(f"{option}: {str(value)!r} could be {either}. Write it in that form.")
    return Written(readings[0], zone)


def _parsed(text: str, value: object, option: str, day_first: bool) -> datetime:
    from dateutil import parser  # type: ignore[import-untyped,unused-ignore]

    def refuse_zone(name: str | None, offset: Any) -> None:
        if name or offset is not None:
            raise ToolkitError(
                f"{option}: {str(value)!r} ends in no clear zone. Write one like Europe/Paris or +01:00."
            )

    # What the text leaves out is taken from the default, so two defaults show whether it is a whole date.
    defaults = (datetime(2000, 1, 1), datetime(2004, 3, 3))
    try:
        readings = {parser.parse(text, default=each, dayfirst=day_first, tzinfos=refuse_zone) for each in defaults}
    except (ValueError, OverflowError):
        readings = set()
    if len(readings) != 1 or str(min(readings).year) not in text or not 1970 <= min(readings).year < 3000:
        raise ToolkitError(f"{option}: {str(value)!r} is not a date. Write 2024-01-31 or '2024-01-31 14:30'.")
    reading: datetime = readings.pop()
    return reading


def read_schedule(value: object, option: str) -> str | timedelta:
    """A cron string or preset, which is left for Airflow to judge, or an interval."""
    text = " ".join(str(value).split()).strip("'\"")
    if re.fullmatch(r"@?(once|continuous|hourly|daily|weekly|monthly|quarterly|yearly)", text, re.IGNORECASE):
        return "@" + text.lstrip("@").lower()
    interval = _interval(text.lower())
    if interval is not None and interval < timedelta(seconds=1):
        raise ToolkitError(f"{option}: the interval {text!r} must be at least a second.")
    if interval is None and not text.startswith("@") and len(text.split()) < 5:
        raise ToolkitError(
            f"{option}: {text!r} is not a cron string of five fields, a preset such as @daily, or an interval such "
            "as 90m. With -e, a value with spaces needs quotes of its own."
        )
    return interval or text


def _interval(text: str) -> timedelta | None:
    call = re.fullmatch(r"(?:datetime\.)?timedelta\((.*)\)", text)
    if call:
        text = re.sub(rf"([a-z]+)\s*=\s*{_AMOUNT}", r"\2\1", call[1])
    elif re.fullmatch(r"p(\d+[wd])*(t(\d+[hms])+)?", text):
        text = re.sub("[pt]", "", text)
    text = re.sub(r"^every (?=[a-z])", "1", text)
    text = re.sub(r"^every |,|\band\b", " ", text)
    part = rf"{_AMOUNT}\s*([a-z]+)"
    parts = re.findall(part, text)
    if not parts or re.sub(part, "", text).strip() or any(unit not in _SPELLINGS or len(n) > 6 for n, unit in parts):
        return None
    return sum((timedelta(**{_SPELLINGS[unit]: float(amount)}) for amount, unit in parts), timedelta())
