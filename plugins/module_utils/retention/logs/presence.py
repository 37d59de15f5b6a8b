"""Rules out folders that are not there by one listing of their parent, where that is cheaper than looking for each."""

from __future__ import annotations

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Iterable

from ..ids import Ids
from .store import Store

_MOST_AT_THE_TOP = 50_000
# A listing is given up once it has cost about as much as the misses, so calls never grow with the logs that stay.
_FIRST_MISSES, _NAMES_PER_MISS = 4, 250
_LISTINGS_AT_ONCE = 32


def _mark(name: str) -> int:
    """Small, and blind to case as an SMB share is. Two names with one mark only cost a look."""
    return hash(name.casefold())


class Presence:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._inside: dict[str, Ids] = {}
        self._misses: Counter[str] = Counter()
        self._tried_at: Counter[str] = Counter()
        self._lock = threading.Lock()

    def may_have(self, top: str, inside: str | None = None) -> bool:
        if self._top is not None and _mark(top) not in self._top:
            return False
        listed = self._inside.get(top)
        return inside is None or listed is None or _mark(inside) in listed

    def note_misses(self, tops: Iterable[str]) -> None:
        """Each is the folder at the top in which something was looked for in vain."""
        with self._lock:
            new = Counter(top for top in tops if top not in self._inside)
            self._misses.update(new)
            due = [top for top in new if self._misses[top] >= max(_FIRST_MISSES, 2 * self._tried_at[top])]
            for top in due:
                self._tried_at[top] = self._misses[top]
        with ThreadPoolExecutor(_LISTINGS_AT_ONCE) as pool:
            list(pool.map(self._list, due))

    @cached_property
    def _top(self) -> set[int] | None:
        names = self._store.names((), _MOST_AT_THE_TOP)
        return None if names is None else set(map(_mark, names))

    def _list(self, top: str) -> None:
        names = self._store.names((top,), self._tried_at[top] * _NAMES_PER_MISS)
        if names is not None:
            self._inside[top] = Ids(map(_mark, names))
