"""Tries the planned changes on a copy, and keeps those that save time and leave every DAG as it was."""

from __future__ import annotations

import base64
from collections import defaultdict
from dataclasses import dataclass, field

from ...module_utils.errors import ToolkitError
from ...module_utils.words import counted
from .host import Host, Parse
from .moves import Import, Plan
from .words import duration

# Finding the change that breaks a DAG takes a trial of each suspect, and each trial imports Airflow.
_MOST_SINGLE_TRIALS = 20


@dataclass
class Change:
    """All the moves in one file."""

    file: str
    imports: list[Import]
    after: bytes
    diff: bytes
    saves_seconds: float = 0.0
    witnesses: list[str] = field(default_factory=list)


class Proof:
    def __init__(self, host: Host, plan: Plan) -> None:
        self._host, self._plan = host, plan
        self._trials_left = _MOST_SINGLE_TRIALS
        self.changes: dict[str, Change] = {}
        self.after: dict[str, Parse] = {}

    def run(self) -> None:
        self._write_changes()
        while self.changes:
            untried = [parse for parse in self._witnesses(list(self.changes)) if parse.file not in self.after]
            self.after.update(self._try(list(self.changes), untried))
            dropped = self._drop_harmful() or self._drop_useless()
            if not dropped:
                break
            # What is handed over must be what was tried.
            for parse in self._witnesses(dropped):
                self.after.pop(parse.file, None)
        self._share_savings()

    def patch(self) -> bytes:
        """git skips the line of text before each file."""
        return b"".join(
            f"# Saves {duration(change.saves_seconds)} a pass over {counted(len(change.witnesses), 'file')}\n".encode()
            + change.diff
            for change in self.changes.values()
        )

    def _write_changes(self) -> None:
        try:
            from libcst import ParserSyntaxError

            from .rewrite import move_imports, unified_diff
        except ImportError:
            raise ToolkitError(
                "The patch needs LibCST on the controller: pip install libcst, or turn the patch off."
            ) from None
        for file, imports in self._plan.moves().items():
            before = base64.b64decode(self._plan.sources[file]["source"])
            try:
                after = move_imports(before, [(each.facts, each.functions) for each in imports])
            except (ParserSyntaxError, RecursionError):
                _keep(imports, "the controller's LibCST cannot read this file")
                continue
            self.changes[file] = Change(file, imports, after, unified_diff(file, before, after))
            if not self._witnesses([file]):
                self._drop(file, "no file that loads it gives the same DAGs twice, so no change can be proved")

    def _witnesses(self, files: list[str]) -> list[Parse]:
        loaders = {parse.file: parse for file in files for parse in self._plan.loaders[file]}
        return [
            parse
            for _, parse in sorted(loaders.items())
            if parse.ran is not None and ["dag_id"] not in parse.unstable.values()
        ]

    def _try(self, files: list[str], witnesses: list[Parse]) -> dict[str, Parse]:
        changes = [self.changes[file] for file in files]
        return self._host.parse(
            "prove",
            "Proving the patch on a copy",
            [parse.file for parse in witnesses],
            patched={change.file: base64.b64encode(change.after).decode() for change in changes},
            late_imports={change.file: [each.modules for each in change.imports] for change in changes},
        )

    def _drop(self, file: str, reason: str) -> None:
        _keep(self.changes.pop(file).imports, reason)

    def _drop_harmful(self) -> list[str]:
        dropped: list[str] = []
        for before in self._witnesses(list(self.changes)):
            harm = _harm(before, self.after[before.file])
            if not harm or before.loaded.intersection(dropped):
                continue
            suspects = sorted(before.loaded & self.changes.keys())
            culprits = suspects
            if 1 < len(suspects) <= self._trials_left:
                self._trials_left -= len(suspects)
                culprits = [file for file in suspects if _harm(before, self._try([file], [before])[before.file])]
            for file in culprits or suspects:
                for each in self.changes[file].imports:
                    each.needed = None
                self._drop(file, f"with it moved, {harm}")
                dropped.append(file)
        return dropped

    def _drop_useless(self) -> list[str]:
        useless = [
            file
            for file, change in self.changes.items()
            if not any(self._unloaded_seconds(change, parse) for parse in self._witnesses([file]))
        ]
        for file in useless:
            self._drop(file, "other code loads it while parsing anyway, so moving it saves nothing")
        return useless

    def _unloaded_seconds(self, change: Change, before: Parse) -> float:
        """What the change's modules cost this file before the patch, of those that it no longer loads."""
        after = self.after[before.file]
        if change.file not in after.loaded:
            return 0.0
        costs = (
            [before.cost_of(name) for name in each.modules if name in after.seen["unloaded"]] for each in change.imports
        )
        return sum(max(seconds, default=0.0) for seconds in costs)

    def _share_savings(self) -> None:
        """Two files that both import pandas save its time only together, so they share what was measured."""
        weights: dict[str, dict[str, float]] = defaultdict(dict)
        for file, change in self.changes.items():
            for parse in self._witnesses([file]):
                change.witnesses.append(parse.file)
                weights[parse.file][file] = self._unloaded_seconds(change, parse)
        for parse in self._witnesses(list(self.changes)):
            saved, total = max(parse.seconds - self.after[parse.file].seconds, 0), sum(weights[parse.file].values())
            for file, weight in weights[parse.file].items():
                self.changes[file].saves_seconds += saved * weight / total if total else 0.0


def _keep(imports: list[Import], reason: str) -> None:
    for each in imports:
        each.stays_because = reason


def _harm(before: Parse, after: Parse) -> str | None:
    if not after.ok:
        return f"{before.file} does not parse on a copy ({after.result['error']})"
    if after.seen["lost"]:
        return f"a task of {before.file} would no longer find {after.seen['lost'][0]}"
    if after.seen["untried"]:
        return f"nothing is proved, since {before.file} loads {after.seen['untried'][0]} by its full path"
    for dag_id, fields in before.differences(after).items():
        if changed := sorted(set(fields) - set(before.unstable.get(dag_id, ()))):
            return f"DAG {dag_id} serializes differently ({', '.join(changed)})"
    return None
