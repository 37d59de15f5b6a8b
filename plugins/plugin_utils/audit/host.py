"""The host's steps, and its answers as typed values."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from ...module_utils.process import Json


class Place(NamedTuple):
    file: str
    line: int


class Line(NamedTuple):
    """Time spent under one chain of the user's lines, from the DAG file inwards."""

    chain: tuple[Place, ...]
    seconds: float
    imports: str | None
    calls: str | None
    # A module that the called library imports on first use.
    loads: str | None = None
    in_airflow: bool = False


@dataclass
class Parse:
    """One parse of one file. A child that was killed leaves only its notes."""

    result: Json
    # Filled from the second parse: functions as (file, first line, name), and the fields that differed, by DAG.
    ran: set[tuple[str, int, str]] | None = None
    unstable: dict[str, list[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.file: str = self.result["file"]
        self.ok: bool = self.result["status"] == "ok"
        self.seconds: float = self.result["seconds"]
        self.seen: Json = self.result["inspected"].get("costs", {})
        self.heavy: dict[str, float] = self.seen.get("heavy", {})
        self.modules: dict[str, str] = self.seen.get("modules", {})
        self.loaded = {self.file, *self.modules.values()}
        self.calls = [{**note, "chain": _chain(note)} for note in self.result["notes"].get("costs", ())]

    @cached_property
    def lines(self) -> list[Line]:
        lines = [Line(**{**each, "chain": _chain(each)}) for each in self.seen.get("lines", ())]
        if not self.seen and self.result["status"] == "timeout" and (stuck := self.result["error_at"]):
            chains = [call["chain"] for call in self.calls if call["chain"][-1] == Place(**stuck)]
            return [Line(chains[-1] if chains else (Place(**stuck),), self.seconds, None, None)]
        return lines

    def cost_of(self, module: str) -> float:
        """With all that it imported in turn."""
        if module not in self.modules:
            return self.heavy.get(module, 0.0)
        return sum(line.seconds for line in self.lines if any(self.modules[module] == file for file, _ in line.chain))

    def differences(self, other: Parse) -> dict[str, list[str]]:
        """The serialized fields that differ, by DAG. A DAG that only one of the two has differs in `dag_id`."""
        ours, theirs = self.seen["fingerprints"], other.seen["fingerprints"]
        found = {dag_id: ["dag_id"] for dag_id in ours.keys() ^ theirs.keys()}
        for dag_id in ours.keys() & theirs.keys():
            found[dag_id] = sorted({name for name, _ in ours[dag_id].items() ^ theirs[dag_id].items()})
        return {dag_id: names for dag_id, names in sorted(found.items()) if names}


def _chain(item: Json) -> tuple[Place, ...]:
    return tuple(Place(*place) for place in item["chain"])


class Host:
    def __init__(self, step: Callable[[Json], Json], say: Callable[[str], None]) -> None:
        self._step, self._say = step, say

    def slices(self, name: str, doing: str, files: list[str] | None, **order: Any) -> list[Json]:
        """With None for `files`, all that Airflow would parse."""
        answers: list[Json] = []
        while files != []:
            answers.append(self._step({"name": name, "files": files, **order}))
            files = answers[-1]["pending"]
            done = sum(len(answer["files"]) for answer in answers)
            self._say(f"{doing}: {done:,} of {done + len(files):,} files")
        return answers

    def parse(self, name: str, doing: str, files: list[str], **order: Any) -> dict[str, Parse]:
        return parses_in(self.slices(name, doing, files, **order))

    def read(self, files: list[str]) -> dict[str, Json]:
        return self._step({"name": "read", "files": files}) if files else {}


def parses_in(answers: list[Json]) -> dict[str, Parse]:
    return {result["file"]: Parse(result) for answer in answers for result in answer["files"]}
