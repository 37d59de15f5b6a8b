"""Decides which costly imports can move into the functions that use them, and why the others stay."""

from __future__ import annotations

import statistics
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from ...module_utils.probes.sampler import HEAVY_SECONDS
from ...module_utils.process import Json
from .host import Parse, Place


@dataclass
class Import:
    """One name of an import statement at the top level of a user's file."""

    file: str
    facts: Json
    # The absolute names of all that it may load: a.b.c gives a, a.b and a.b.c.
    modules: list[str]
    helpers: list[str]  # the user's files among them
    libraries: list[str]  # the others
    costly: bool = False
    needed: bool | None = False  # by parsing; None if a trial left it in doubt
    stays_because: str | None = None
    functions: list[int] = field(default_factory=list)

    @property
    def moves(self) -> bool:
        return self.costly and not self.stays_because

    @property
    def label(self) -> str:
        return str(self.facts["module"].strip(".") or self.facts["member"])

    def covers(self, line: int) -> bool:
        return bool(self.facts["line"] <= line <= self.facts["last_line"])


class Plan:
    def __init__(self, parses: Iterable[Parse], sources: dict[str, Json]) -> None:
        self.sources = sources
        self.loaders: dict[str, list[Parse]] = defaultdict(list)
        self._ran: set[tuple[str, int, str]] = set()
        for parse in parses:
            self._ran |= parse.ran or set()
            for file in parse.loaded:
                self.loaders[file].append(parse)
        self.imports = {file: self._imports_of(file) for file in sources}
        self._planned: set[str] = set()
        for file in sources:
            self._plan(file)

    def at(self, place: Place) -> list[Import]:
        return [each for each in self.imports.get(place.file, ()) if each.covers(place.line)]

    def moves(self) -> dict[str, list[Import]]:
        by_file = {file: [each for each in imports if each.moves] for file, imports in sorted(self.imports.items())}
        return {file: moving for file, moving in by_file.items() if moving}

    def _imports_of(self, file: str) -> list[Import]:
        known = {name: path for parse in self.loaders[file] for name, path in parse.modules.items()}
        imports = []
        for facts in self.sources[file]["imports"]:
            modules = _modules(file, facts, known)
            helpers = [known[name] for name in modules if known.get(name, file) != file]
            imports.append(Import(file, facts, modules, helpers, [name for name in modules if name not in known]))
        return imports

    def _plan(self, file: str) -> None:
        """Helpers first: one that its own moves make light can still be imported at the top."""
        if file in self._planned or file not in self.sources:
            return
        self._planned.add(file)
        for each in self.imports[file]:
            for helper in each.helpers:
                self._plan(helper)
            costs = ([parse.heavy.get(name, 0) for parse in self.loaders[file]] for name in each.libraries)
            each.costly = any(map(statistics.median_high, costs)) or any(map(self._stays_heavy, each.helpers))
            each.functions = self.sources[file]["used_in"].get(each.facts["name"], [])
            needed_because = self._why_needed(each)
            each.needed = bool(needed_because)
            each.stays_because = needed_because or self._why_unsafe(each)
        _move_together(self.imports[file])

    def _stays_heavy(self, file: str) -> bool:
        if any(each.costly and not each.moves for each in self.imports.get(file, ())):
            return True
        return statistics.median_high(self._own_seconds(parse, file) for parse in self.loaders[file]) >= HEAVY_SECONDS

    def _own_seconds(self, parse: Parse, file: str) -> float:
        """Of the helper's top-level code, apart from its imports."""
        names = {name for name, path in parse.modules.items() if path == file}
        total = 0.0
        for line in parse.lines:
            for before, place in zip(line.chain, line.chain[1:]):
                if place.file == file and not self.at(place):
                    total += line.seconds * any(names.intersection(each.modules) for each in self.at(before))
                    break
        return total

    def _why_needed(self, each: Import) -> str | None:
        source = self.sources[each.file]
        for function in (source["functions"][number] for number in each.functions):
            if (each.file, function["line"], function["name"]) in self._ran:
                return f"{function['name']}() uses it, and runs while parsing"
        reason: str | None = source["needed"].get(each.facts["name"])
        return reason

    def _why_unsafe(self, each: Import) -> str | None:
        source, name = self.sources[each.file], each.facts["name"]
        if name in source["pinned"]:
            return str(source["pinned"][name])
        if name == "*":
            return "it is a star import"
        if each.facts["statement"] is None:
            return "it is inside an if, try or with block"
        if not each.functions:
            return f"nothing here uses {name}, so it may be there for its side effects; if not, delete it"
        if each.facts["marked"]:
            return "its comment says that it is there for its side effects"
        if effect := self._side_effect(each.helpers, {each.file}):
            return f"importing it has a side effect, at {effect.file}:{effect.line}"
        if source["linked"]:
            return "git cannot patch a file behind a symbolic link"
        if not any(parse.ran is not None for parse in self.loaders[each.file]):
            return "no file that loads it parses here, so no change can be proved"
        return None

    def _side_effect(self, helpers: list[str], seen: set[str]) -> Place | None:
        for helper in helpers:
            if helper in seen:
                continue
            seen.add(helper)
            if helper not in self.sources:
                return Place(helper, 1)
            marked = (each.facts["line"] for each in self.imports[helper] if each.facts["marked"])
            if line := self.sources[helper]["side_effect_line"] or next(marked, None):
                return Place(helper, line)
            if effect := self._side_effect([path for each in self.imports[helper] for path in each.helpers], seen):
                return effect
        return None


def _modules(file: str, facts: Json, known: dict[str, str]) -> list[str]:
    name = facts["module"].lstrip(".")
    parts = name.split(".") if name else []
    if level := len(facts["module"]) - len(name):
        own = next((module for module, path in known.items() if path == file), "").split(".")
        package = own if PurePosixPath(file).stem == "__init__" else own[:-1]
        parts = package[: len(package) - level + 1] + parts
    parts += [facts["member"]] if facts["member"] else []
    return [".".join(parts[: count + 1]) for count in range(len(parts))]


def _move_together(imports: list[Import]) -> None:
    """`import a.b` and `import a.c` bind one name, and the names of one `from` load one module: all move, or none."""
    groups: dict[tuple[str, object], list[Import]] = defaultdict(list)
    for each in imports:
        groups["name", each.facts["name"]].append(each)
        if each.facts["member"]:
            groups["line", each.facts["line"]].append(each)
    for _ in range(2):  # an import can be in two groups
        for (shared, _), group in groups.items():
            meanings = {each.facts["binds"] for each in group}
            blocker = next((each for each in group if each.needed), None) or next(
                (each for each in group if each.stays_because), None
            )
            costly = any(each.costly for each in group)
            for each in group:
                each.costly = costly
                if blocker and not each.stays_because:
                    each.needed, each.stays_because = blocker.needed, blocker.stays_because
                elif shared == "name" and len(meanings) > 1 and not each.stays_because:
                    each.stays_because = "the file binds the same name again"
