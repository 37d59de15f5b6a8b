"""What a profile chooses from, and what it answers."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Callable, NamedTuple

from ..errors import ToolkitError
from ..install.catalog import Name
from ..words import counted
from .release import Release, dotted


class Found(NamedTuple):
    value: str
    origin: str
    in_environment: bool
    # Before Airflow expands ~ and $NAME in it.
    text: str | None = None

    def holds(self, text: str) -> bool:
        return text in (self.value, self.text)


class Choice(NamedTuple):
    name: Name
    value: str
    reason: str
    cost: str = ""
    # "write"; "met" if the value needs no writing; "kept" if the site's own value stays instead.
    action: str = "write"


@dataclass
class Site:
    release: Release
    find: Callable[[Name], Found | None]
    # The values that a profile wrote, and the measurement behind them. A cfg file cannot say who set what.
    record: dict[str, str]
    given: dict[Name, str] = field(default_factory=dict)

    def value(self, name: Name) -> str | None:
        """Once the given options apply."""
        if name in self.given:
            return self.given[name]
        found = self.find(name)
        return found.value if found else self.release.default(name)

    def number(self, option: str) -> float:
        name = self.release.resolve(option)
        try:
            return float(self.value(name) or "")
        except ValueError:
            found = self.find(name)
            raise ToolkitError(
                f"{found.origin if found else dotted(name)} is not a number, which Airflow refuses. "
                "Quotes and comments on its line are part of the value."
            ) from None

    def set_on_purpose(self, name: Name) -> Found | None:
        """Airflow writes every default into a new airflow.cfg, so only other values there show a purpose."""
        found = self.find(name)
        if not found or self.record.get(dotted(name)) == found.value:
            return None
        return found if found.in_environment or not same(found.value, self.release.default(name)) else None


def same(one: str | None, other: str | None) -> bool:
    try:
        return one == other or float(one or "") == float(other or "")
    except ValueError:
        return False


def duration(seconds: float) -> str:
    return counted(max(round(seconds), 1), "second") if seconds < 100 else f"{round(seconds / 30) / 2:g} minutes"
