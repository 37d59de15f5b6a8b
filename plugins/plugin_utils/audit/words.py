"""Numbers and lists, as the summary and the page both say them."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils.process import Json
from ...module_utils.words import some


def listing(names: Sequence[str]) -> str:
    return some(names, 6)


def duration(seconds: float) -> str:
    return f"{seconds:,.{2 if seconds < 10 else 1}f} s"


def percent(share: float) -> str:
    return f"{share:.{1 if share < 0.1 else 0}%}"


def where(place: Json) -> str:
    return f"{place['file']}:{place['line']}" if place["line"] else str(place["file"])


def route(finding: Json) -> str:
    return " > ".join(map(where, finding["chain"] or [finding]))
