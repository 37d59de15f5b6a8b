"""Helper modules of which DAG files use a small part while paying for all the imports."""

from __future__ import annotations

from collections.abc import Iterable

from ...module_utils.audit.outline import ANY_NAME, STAR
from ...module_utils.audit.sources import stem
from ...module_utils.process import Json
from ...module_utils.words import counted
from .host import Parse
from .moves import Import, Plan
from .words import listing


def find_splits(parses: Iterable[Parse], plan: Plan, min_seconds: float) -> list[Json]:
    """One for each helper, on behalf of the files that use at most half of it."""
    by_helper: dict[str, Json] = {}
    for parse in parses:
        for helper in sorted((parse.loaded - {parse.file}) & plan.sources.keys()):
            source = plan.sources[helper]
            # A package's __init__ that only gathers names offers those.
            offered = source["definitions"].keys() - {"", "__all__"} or {each["name"] for each in source["imports"]}
            importers = [plan.sources[file] for file in parse.loaded - {helper} if file in plan.sources]
            taken = {name for importer in importers for name in importer["takes"].get(stem(helper), ())}
            if taken & {STAR, ANY_NAME}:
                continue
            reached = _reached(taken | {""}, source["definitions"])
            wasted = _wasted_imports(parse, plan.imports[helper], reached)
            seconds = sum(wasted.values())
            if seconds >= min_seconds and 2 * len(reached & offered) <= len(offered):
                empty = {"file": helper, "seconds": 0.0, "dag_files": [], "used": set(), "unneeded_imports": set()}
                split = by_helper.setdefault(helper, {**empty, "definitions": len(offered)})
                split["seconds"] += seconds
                split["dag_files"].append(parse.file)
                split["used"] |= reached & offered
                split["unneeded_imports"] |= wasted.keys()
    return sorted((_advise(split, plan) for split in by_helper.values()), key=lambda split: -split["seconds"])


def _reached(names: set[str], definitions: dict[str, list[str]]) -> set[str]:
    reached: set[str] = set()
    while names:
        reached |= names
        names = {other for name in names for other in definitions.get(name, ())} - reached
    return reached


def _wasted_imports(parse: Parse, imports: list[Import], reached: set[str]) -> dict[str, float]:
    in_use = {each.facts["line"] for each in imports if each.facts["name"] in reached}
    idle = {each.facts["line"]: each for each in imports if each.costly and each.facts["line"] not in in_use}
    return {
        each.label: sum(
            line.seconds
            for line in parse.lines
            if any(place.file == each.file and each.covers(place.line) for place in line.chain)
        )
        for each in idle.values()
    }


def _advise(split: Json, plan: Plan) -> Json:
    """Groups the helper's definitions by the unneeded imports that they lead to."""
    definitions = plan.sources[split["file"]]["definitions"]
    labels = {e.facts["name"]: e.label for e in plan.imports[split["file"]] if e.label in split["unneeded_imports"]}
    groups: dict[tuple[str, ...], list[str]] = {}
    for name in filter(None, definitions):
        if needs := tuple(sorted({labels[each] for each in _reached({name}, definitions) & labels.keys()})):
            groups.setdefault(needs, []).append(name)
    used, unneeded = sorted(split["used"]), sorted(split["unneeded_imports"])
    parts = [f"{listing(names)} (for {listing(needs)})" for needs, names in sorted(groups.items())]
    return {
        **split,
        "seconds": round(split["seconds"], 3),
        "used": used,
        "unneeded_imports": unneeded,
        "parts": [{"imports": list(needs), "definitions": names} for needs, names in sorted(groups.items())],
        "message": (
            f"{counted(len(split['dag_files']), 'file')} using {len(used)} of its {split['definitions']} definitions "
            f"({listing(used) or 'none'}) but paying for {listing(unneeded)}"
        ),
        "fix": (
            f"Give these a module of their own: {'; '.join(parts)}."
            if parts
            else f"Take {listing(unneeded)} out of this file, and import from there directly where it is needed."
        ),
    }
