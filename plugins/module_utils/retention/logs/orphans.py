"""Finds old logs whose rows something else has deleted, by listing down to the level of runs and no further."""

from __future__ import annotations

import re
from concurrent.futures import ThreadPoolExecutor
from typing import Iterator, NamedTuple, Sequence

from ...errors import ToolkitError
from ...metadata.sql import among
from ..context import Context
from .claims import Locator
from .layouts import SAMPLE, SAMPLE_TASK, Layout
from .shapes import FOLDERS, NAME, Pattern, shape_of
from .store import Claim, Store

_TS = SAMPLE.date.isoformat()
_PARTS = {
    SAMPLE.dag_id: r"(?P<dag>[\w.-]+)",
    SAMPLE_TASK: r"[\w.-]+",
    SAMPLE.run_id: r"(?P<run>.+)",
    _TS: r"(?P<run>\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{6})?\+00:00)",
}


class Levels(NamedTuple):
    """The folders from the root down to a run's own, and what is inside that."""

    names: list[re.Pattern[str]]
    inside: frozenset[Pattern]


class RunFolder(NamedTuple):
    path: Pattern
    key: str
    changed: float
    levels: Levels


def levels_of(layout: Layout) -> Levels:
    """Needs the DAG first, then at most the task, then the run's id or full time, each as a folder of its own."""
    split = re.compile(f"({'|'.join(map(re.escape, _PARTS))})").split
    names, parts = [], []
    for depth, name in enumerate(layout.sample[0][:-1]):
        pieces = split(name)
        if len(pieces) != 3 or re.search(r"[\d\0]", pieces[0] + pieces[2]):
            break
        names.append(re.compile(re.escape(pieces[0]) + _PARTS[pieces[1]] + re.escape(pieces[2]), re.S))
        parts.append(pieces[1])
        if pieces[1] in (SAMPLE.run_id, _TS):
            tails = [path[depth + 1 :] for path in layout.sample if path[: depth + 1] == layout.sample[0][: depth + 1]]
            general = len(tails) == len(layout.sample) and not re.search("sample(dag|run)|2001", repr(tails))
            if general and parts[0] == SAMPLE.dag_id and layout.has_folder_per_dag and _is_exact(layout):
                # A run id with a slash adds folders of its own.
                nesting = (FOLDERS,) if layout.has_folder_per_run else ()
                wild = (tuple(part.replace(SAMPLE_TASK, NAME) for part in tail) for tail in tails)
                return Levels(names, frozenset((*nesting, *tail) for tail in wild))
            break
    raise ToolkitError(
        f"Orphans cannot be told from live logs under the template {layout.template!r}: it needs a folder for the "
        "DAG, and below that one for the run id or ts."
    )


def _is_exact(layout: Layout) -> bool:
    return layout.blur is not None and layout.blur.total_seconds() < 1


class Sweep:
    def __init__(self, context: Context, layouts: Sequence[Layout], store: Store, locator: Locator) -> None:
        self._context, self._store, self._locator = context, store, locator
        self._levels = [levels_of(layout) for layout in layouts]
        self._has_custom = any(layout.is_custom for layout in layouts)
        self._tops: dict[str, list[tuple[str, Levels]]] = {}
        for name in store.folders(()):
            for levels in self._levels:
                if match := levels.names[0].fullmatch(name):
                    self._tops.setdefault(match["dag"], []).append((name, levels))
        self.dag_ids = sorted(self._tops)

    def require_a_match(self) -> None:
        """A tree with run folders of which the database knows none belongs to another database."""
        strangers = 0
        for dag_id in self.dag_ids:
            folders = self._run_folders(dag_id)
            known = self._known([dag_id]) if folders else set()
            if any((dag_id, folder.key) in known for folder in folders):
                return
            strangers += len(folders)
        if strangers:
            raise ToolkitError(
                f"The database knows none of the {strangers} run folders in {self._store.name}, so the two do not "
                "seem to belong together. No orphan was removed."
            )

    def claims(self, dag_ids: Sequence[str]) -> list[Claim]:
        with ThreadPoolExecutor(len(dag_ids)) as pool:
            listed = list(pool.map(self._run_folders, dag_ids))
        cutoffs = {dag_id: self._context.policy.for_unknown_outcome(dag_id).timestamp() for dag_id in dag_ids}
        old = [
            (dag_id, each) for dag_id, found in zip(dag_ids, listed) for each in found if each.changed < cutoffs[dag_id]
        ]
        # Read after the listing, so that a run which has a folder is already in the database.
        known = self._known(sorted({dag_id for dag_id, _ in old}))
        return [
            Claim(folder.path, shape_of(folder.levels.inside), cutoffs[dag_id])
            for dag_id, folder in old
            if (dag_id, folder.key) not in known
        ]

    def _known(self, dag_ids: Sequence[str]) -> set[tuple[str, str]]:
        """A custom template may name a folder after any of a run's dates, or put tasks where another puts runs."""
        context, dags = self._context, among("r.dag_id", dag_ids)
        dates = 3 if self._has_custom else 1
        known = {
            (run.dag_id, key)
            for run in self._locator.runs(dags)
            for key in (run.run_id.split("/")[0], *(date.isoformat() for date in filter(None, run[3:][:dates])))
        }
        if self._has_custom:
            tasks = f"SELECT DISTINCT r.dag_id, t.task_id FROM {context.sql.with_tasks} WHERE {dags}"
            known.update((dag_id, task_id) for dag_id, task_id in context.db.stream(tasks))
        return known

    def _run_folders(self, dag_id: str) -> list[RunFolder]:
        return [folder for name, levels in self._tops[dag_id] for folder in self._below((name,), levels)]

    def _below(self, path: Pattern, levels: Levels) -> Iterator[RunFolder]:
        for name, changed in self._store.folders(path).items():
            match = levels.names[len(path)].fullmatch(name)
            if match and len(path) + 1 == len(levels.names):
                yield RunFolder((*path, name), match["run"], changed, levels)
            elif match:
                yield from self._below((*path, name), levels)
