"""Turns runs into the places where their logs are, and the places that a kept run may share with them."""

from __future__ import annotations

from collections import defaultdict
from datetime import timedelta
from functools import cached_property, lru_cache
from typing import Callable, Sequence

from ...errors import ToolkitError
from ...metadata.database import as_utc
from ...metadata.sql import all_of, among, any_of, bind
from ..context import Context
from .layouts import Layout
from .presence import Presence
from .shapes import NAME, WILD, Pattern, Shape, shape_of
from .store import Claim, Obstacle, Store
from .templates import Run

_RUNS_PER_QUERY = 2000
_INTERVAL = ("data_interval_start", "data_interval_end")


def is_safe(dag_id: str, run_id: str) -> bool:
    """Whether a run's ids, put in a path, stay where they were put."""
    return WILD not in run_id and ".." not in f"{dag_id}/{run_id}".split("/")


def _fixed_part(patterns: Sequence[Pattern]) -> Pattern:
    """The deepest folder that all the patterns spell out."""
    first, last = min(patterns)[:-1], max(patterns)[:-1]
    for depth, (name, other) in enumerate(zip(first, last)):
        if name != other or WILD in name:
            return first[:depth]
    return min(first, last, key=len)


class Claims:
    """The logs of one batch of runs."""

    def __init__(self) -> None:
        self.by_folder: dict[Pattern, list[tuple[int, frozenset[Pattern]]]] = defaultdict(list)
        self.spared: Shape | None = None

    def add(self, run: int, patterns: Sequence[Pattern]) -> None:
        folder = _fixed_part(patterns)
        self.by_folder[folder].append((run, frozenset(pattern[len(folder) :] for pattern in patterns)))

    def listed(self, not_after: float) -> list[Claim]:
        return [
            Claim(folder, shape_of(owners[0][1].union(*(tails for _, tails in owners[1:]))), not_after, vouched=True)
            for folder, owners in self.by_folder.items()
        ]

    def owners(self, folder: Pattern, obstacle: Obstacle) -> set[int]:
        inside = obstacle.path[len(folder) :]
        shapes = ((run, shape_of(tails)) for run, tails in self.by_folder[folder])
        return {run for run, shape in shapes if shape.below(inside) or shape.covers(inside)}


class Locator:
    def __init__(self, context: Context, layouts: Sequence[Layout], store: Store) -> None:
        self._context, self._layouts = context, layouts
        self._db, self._sql = context.db, context.sql
        self.presence = Presence(store)
        self._only_defaults = not any(layout.is_custom for layout in layouts)
        self.shape_of_runs = lru_cache(maxsize=1)(self._shape_of_runs)
        self._dates = [self._sql.date, *(f"r.{name}" for name in self._sql.run.having(*_INTERVAL))]

    def runs(self, condition: str) -> list[Run]:
        sql = self._sql
        dates = ", ".join([*self._dates, "NULL", "NULL"][:3])
        return [
            Run(number, dag_id, run_id or "", as_utc(date), start and as_utc(start), end and as_utc(end))
            for number, dag_id, run_id, date, start, end in self._db.stream(
                f"SELECT r.id, r.dag_id, r.run_id, {dates} FROM {sql.runs} WHERE {condition}"
            )
        ]

    def may_have_logs(self, dag_id: str, run_id: str) -> bool:
        """Far quicker than `claims`, for a backlog whose logs are on other hosts or long gone."""
        if not self._only_defaults or "/" in dag_id or "/" in run_id:
            return True
        return self.presence.may_have(f"dag_id={dag_id}", f"run_id={run_id}") or self.presence.may_have(dag_id)

    def claims(self, runs: Sequence[Run], goes: Callable[[int], bool]) -> Claims:
        """`goes` says of any run whether its logs are to be removed too."""
        claims = Claims()
        by_task: list[tuple[Layout, Run]] = []
        in_use = set()
        for layout in self._layouts:
            present: dict[str, bool] = {}
            for run in runs:
                if not layout.is_custom and present.get(run.dag_id) is False:
                    continue
                patterns = self._render(layout, run, NAME)
                # A missing top folder rules out a layout that this DAG never wrote here.
                present[run.dag_id] = all(map(self.presence.may_have, _fixed_part(patterns)[:1]))
                if not present[run.dag_id]:
                    continue
                in_use.add(layout)
                if layout.has_folder_per_run and "/" not in run.run_id:
                    claims.add(run.id, patterns)
                else:
                    by_task.append((layout, run))
        tasks = self._tasks({run.id for _, run in by_task})
        for layout, run in by_task:
            for task_id in tasks[run.id]:
                claims.add(run.id, self._render(layout, run, task_id))
        if claims.by_folder:
            rivals = [*self.nested, *self._neighbours(runs, in_use)]
            claims.spared = self.shape_of_runs(frozenset(run for run in rivals if not goes(run.id)))
        return claims

    def _shape_of_runs(self, runs: frozenset[Run]) -> Shape | None:
        tasks = self._tasks({run.id for run in runs})
        patterns = {
            pattern
            for run in runs
            for layout in self._layouts
            for task_id in ([NAME] if layout.has_folder_per_run else tasks[run.id])
            for pattern in self._render(layout, run._replace(run_id=run.run_id.replace(WILD, "")), task_id)
        }
        return Shape(frozenset(patterns)) if patterns else None

    @cached_property
    def nested(self) -> list[Run]:
        """Runs whose id holds a slash, and so whose logs are inside the folder of another id, and runs with that id."""
        runs = self.runs(f"r.run_id LIKE {bind('%/%')}")
        outer = sorted({run.run_id.split("/")[0] for run in runs})
        for start in range(0, len(outer), _RUNS_PER_QUERY):
            runs += self.runs(among("r.run_id", outer[start : start + _RUNS_PER_QUERY]))
        return runs

    def _neighbours(self, runs: Sequence[Run], in_use: set[Layout]) -> list[Run]:
        """Runs to which some template could give the same path as to one of these."""
        dates_are_unique = "run_after" not in self._sql.run
        if all(not layout.is_custom and (layout.has_folder_per_run or dates_are_unique) for layout in in_use):
            return []
        own_dags = among("r.dag_id", {run.dag_id for run in runs})
        dags = own_dags if all(layout.has_folder_per_dag for layout in in_use) else ""
        blurs = [layout.blur for layout in in_use]
        if None in blurs:
            return self.runs(all_of(dags))
        margin = max(filter(None, blurs), default=timedelta(0))
        dates = sorted(date for run in runs for date in run[3:] if date)
        first, last = self._db.dialect.time(dates[0] - margin), self._db.dialect.time(dates[-1] + margin)
        names = {name for run in runs for name in (run.run_id, run.date.isoformat())}
        near = any_of(among("r.run_id", names), *(f"{date} BETWEEN {first} AND {last}" for date in self._dates))
        return self.runs(all_of(dags, near))

    def _tasks(self, runs: set[int]) -> dict[int, list[str]]:
        tasks: dict[int, list[str]] = defaultdict(list)
        ordered = sorted(runs)
        for start in range(0, len(ordered), _RUNS_PER_QUERY):
            batch = among("r.id", ordered[start : start + _RUNS_PER_QUERY])
            for run, task_id in self._db.stream(
                f"SELECT DISTINCT r.id, t.task_id FROM {self._sql.with_tasks} WHERE {batch}"
            ):
                tasks[run].append(task_id)
        return tasks

    @staticmethod
    def _render(layout: Layout, run: Run, task_id: str) -> list[Pattern]:
        try:
            return layout.patterns(run, task_id)
        except Exception as error:
            raise ToolkitError(
                f"The log template {layout.template!r} cannot be rendered for {run.dag_id} {run.run_id}: {error}"
            ) from None
