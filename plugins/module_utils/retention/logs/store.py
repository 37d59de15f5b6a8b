"""What a place that holds logs must be able to do."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, Sequence

from .shapes import Pattern, Shape


class Claim(NamedTuple):
    """The files of a shape below one folder."""

    folder: Pattern
    shape: Shape
    # A file that was written after this time is left.
    not_after: float
    # Whether the database vouches that the first try is old, which saves looking at it.
    vouched: bool = False


class Obstacle(NamedTuple):
    path: Pattern
    cause: str | None  # None for a file that is too new


@dataclass
class Outcome:
    files: int = 0
    emptied: bool = False
    obstacles: list[Obstacle] = field(default_factory=list)


class Store(Protocol):
    name: str

    def names(self, folder: Pattern, most: int) -> list[str] | None:
        """What is directly inside; None if that is more than `most` or cannot be told."""

    def folders(self, folder: Pattern) -> dict[str, float]:
        """The time of last change by name, for the folders directly inside."""

    def clear(self, claims: Sequence[Claim], spared: Shape | None, dry_run: bool) -> list[Outcome]:
        """One outcome for each claim. `spared` is relative to the root."""

    def finish(self) -> list[str]:
        """Tidies up, and gives what the operator should know."""

    def close(self) -> None: ...
