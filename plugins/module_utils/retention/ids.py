"""Sets of run ids, small enough to pass between hosts: a million in a row pack into a few kilobytes."""

from __future__ import annotations

import base64
import json
import operator
import zlib
from array import array
from bisect import bisect_left
from itertools import accumulate, chain
from typing import Any, Iterable, Iterator


class Ids:
    """Sorted, and eight bytes an id where a set would take sixty."""

    def __init__(self, ids: Iterable[int] = ()) -> None:
        self.ordered = array("q", sorted(ids))

    @classmethod
    def unpack(cls, text: str) -> Ids:
        return cls(accumulate(json.loads(zlib.decompress(base64.b64decode(text)))))

    def pack(self) -> str:
        steps = list(map(operator.sub, self.ordered, chain([0], self.ordered)))
        return base64.b64encode(zlib.compress(json.dumps(steps, separators=(",", ":")).encode())).decode()

    def without(self, others: Iterable[int]) -> Ids:
        excluded = set(others)
        return Ids(each for each in self.ordered if each not in excluded) if excluded else self

    def __contains__(self, wanted: Any) -> bool:
        place = bisect_left(self.ordered, wanted)
        return place < len(self.ordered) and self.ordered[place] == wanted

    def __iter__(self) -> Iterator[int]:
        return iter(self.ordered)

    def __len__(self) -> int:
        return len(self.ordered)
