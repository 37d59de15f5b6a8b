"""Path patterns, matched one folder at a time so that nothing else is ever entered.

A pattern is a path with wildcards for what the database does not know: which tries wrote a file, which indexes were
mapped, which passes a loop made. Wildcards start with NUL, which no real name can hold.
"""

from __future__ import annotations

import re
from collections import defaultdict
from functools import lru_cache
from typing import Any, Iterable, Iterator, Tuple

Pattern = Tuple[str, ...]

WILD = "\0"
NUMBER, NAME, TEXT = "\0n", "\0w", "\0*"
# These two stand for any number of whole folders.
LOOPS, FOLDERS = "\0L", "\0F"

_REGEX = {NUMBER: r"-?\d+", NAME: r"[\w.-]+", TEXT: r".*", LOOPS: r"(?:pass|map)=\d+(?:\.\d+)?", FOLDERS: r".+"}
_TRIGGER_SUFFIX = r"(?:\.trigger\.\d+\.log)?"


@lru_cache(maxsize=4096)
def _compile(rest: str, suffix: str) -> re.Pattern[str]:
    return re.compile("".join(_REGEX.get(part) or re.escape(part) for part in re.split("(\0.)", rest)) + suffix, re.S)


class _Names:
    """Finds the segments that match a name without trying each, by the text before their first wildcard."""

    def __init__(self, suffix: str = "") -> None:
        self._suffix = suffix
        self._by_head: dict[str, list[tuple[str, Pattern]]] = defaultdict(list)
        self._lengths: set[int] = set()

    def add(self, segment: str, result: Pattern) -> None:
        head, wild, rest = segment.partition(WILD)
        self._by_head[head].append((wild + rest, result))
        self._lengths.add(len(head))

    def find(self, name: str) -> Iterator[Pattern]:
        for length in self._lengths:
            for rest, result in self._by_head.get(name[:length], ()):
                if _compile(rest, self._suffix).fullmatch(name, length):
                    yield result


class Shape:
    """What may be in one folder, according to some patterns that are relative to it."""

    def __init__(self, patterns: frozenset[Pattern]) -> None:
        self._patterns = patterns
        self._files, self._folders = _Names(_TRIGGER_SUFFIX), _Names()
        self._entered: dict[str, Shape | None] = {}
        files = set()
        for pattern in patterns:
            while pattern[0] in (LOOPS, FOLDERS):
                self._folders.add(pattern[0], pattern)
                pattern = pattern[1:]
            if len(pattern) > 1:
                self._folders.add(pattern[0], pattern[1:])
            else:
                self._files.add(pattern[0], pattern)
                files.add(pattern[0].replace(NUMBER, "1"))
        # Most folders hold just the first try, which can be removed by name with no listing.
        self.usual_file = files.pop() if len(files) == 1 and WILD not in min(files) else None

    def __reduce__(self) -> tuple[Any, ...]:
        return shape_of, (self._patterns,)

    def owns(self, file: str) -> bool:
        return any(self._files.find(file))

    def enter(self, folder: str) -> Shape | None:
        if folder in self._entered:
            return self._entered[folder]
        inside = frozenset(self._folders.find(folder))
        shape = shape_of(inside) if inside else None
        if len(self._entered) < 1000:
            self._entered[folder] = shape
        return shape

    def below(self, folders: Iterable[str]) -> Shape | None:
        shape: Shape | None = self
        for folder in folders:
            shape = shape and shape.enter(folder)
        return shape

    def covers(self, path: Pattern) -> bool:
        shape = self.below(path[:-1])
        return bool(shape and shape.owns(path[-1]))


def shape_of(patterns: frozenset[Pattern]) -> Shape:
    return _shared_shape(patterns) if len(patterns) < 20 else Shape(patterns)


_shared_shape = lru_cache(maxsize=1024)(Shape)
