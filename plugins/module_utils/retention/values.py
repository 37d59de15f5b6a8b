"""Reads options as people type them, and refuses the doubtful ones."""

from __future__ import annotations

import math
import re
from datetime import datetime, timezone
from typing import Any

from ..errors import ToolkitError

_TIMESTAMP = re.compile(
    r"(\d{4})-(\d\d?)-(\d\d?)(?:[T ]\s*(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?)?\s*(Z|UTC|[+-]\d\d(?::?\d\d)?)?",
    re.IGNORECASE,
)


def is_set(value: Any) -> bool:
    return value is not None and value != ""


def whole_number(name: str, value: Any, least: int = 0, most: int = 36500) -> int:
    match = re.fullmatch(r"\s*(\d+)(\.0+)?\s*", str(value), re.ASCII)
    if not match or not least <= int(match[1]) <= most:
        raise ToolkitError(f"{name} must be a whole number from {least} to {most}, with no unit; it is {value!r}.")
    return int(match[1])


def number(name: str, value: Any) -> float:
    try:
        result = float(str(value))
    except ValueError:
        result = -1
    if result < 0 or not math.isfinite(result):
        raise ToolkitError(f"{name} must be a number, 0 or more, with no unit; it is {value!r}.")
    return result


def timestamp(name: str, value: Any) -> datetime:
    """A time with no zone is UTC, as everywhere in Airflow."""
    match = _TIMESTAMP.fullmatch(str(value).strip())
    try:
        if not match:
            raise ValueError
        year, month, day, hour, minute, second = (int(part or 0) for part in match.groups()[:6])
        offset = re.sub(r"[^-+\d]", "", match[8] or "")
        zone = datetime.strptime(offset.ljust(5, "0"), "%z").tzinfo if offset else timezone.utc
        microsecond = int((match[7] or "").ljust(6, "0")[:6])
        return datetime(year, month, day, hour, minute, second, microsecond, zone).astimezone(timezone.utc)
    except (ValueError, OverflowError):
        raise ToolkitError(f"{name} must look like 2026-11-30 or 2026-11-30T18:00:00+01:00; it is {value!r}.") from None


def patterns(name: str, value: Any) -> tuple[str, ...]:
    """DAG ids hold neither commas nor spaces, so both separate."""
    given = value if isinstance(value, list) else [value]
    found = [word for item in given if isinstance(item, (str, int)) for word in re.findall(r"[^\s,]+", str(item))]
    if not found or not all(type(item) in (str, int) for item in given):
        raise ToolkitError(f"{name} must be a DAG id or pattern in quotes, or a list of them; it is {value!r}.")
    return tuple(found)
