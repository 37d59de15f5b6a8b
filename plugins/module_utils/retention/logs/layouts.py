"""Every way in which this install may have laid out its logs, and how well each tells runs apart."""

from __future__ import annotations

import posixpath
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from functools import cached_property

from ...errors import Refusal
from ..context import Context
from .shapes import LOOPS, WILD, Pattern
from .templates import CURRENT_DEFAULT, OLD_DEFAULT, Renderer, Run, normalize, renderers

# A Monday at the start of a year, so that every calendar period begins here.
_EPOCH = datetime(2001, 1, 1, tzinfo=timezone.utc)
SAMPLE, SAMPLE_TASK = Run(0, "sampledag", "samplerun", _EPOCH, _EPOCH, _EPOCH), "sampletask"
_PERIODS = [timedelta(microseconds=1), *(timedelta(seconds=s) for s in (1, 60, 3600))]
_PERIODS += [timedelta(days=days) for days in (1, 7, 31, 366)]


def sample_at(date: datetime) -> Run:
    return SAMPLE._replace(date=date, interval_start=date, interval_end=date)


class Layout:
    def __init__(self, template: str, render: Renderer) -> None:
        self.template, self._render = template, render
        self.is_custom = template not in (CURRENT_DEFAULT, OLD_DEFAULT)
        self.sample = self.patterns(SAMPLE, SAMPLE_TASK)
        for pattern in self.sample:
            if pattern[0] in ("", "..") or any(LOOPS in part and part != LOOPS for part in pattern[:-1]):
                raise ValueError("its paths leave the log folder, or put log_position inside a name")
        # Then the run's folder is its alone, and its tasks need not be looked up.
        own_folder = ("dag_id=sampledag", "run_id=samplerun", "task_id=sampletask")
        self.has_folder_per_run = all(path[:3] == own_folder for path in self.sample)

    def patterns(self, run: Run, task_id: str) -> list[Pattern]:
        paths = self._render(run, task_id)
        if self.is_custom or "/" in run.run_id:
            paths = set(map(posixpath.normpath, paths))
        return sorted(tuple(path.split("/")) for path in paths)

    @cached_property
    def has_folder_per_dag(self) -> bool:
        """Whether one segment varies with the DAG, in full, and with nothing else."""
        dag_id = "A.b-c_" * 40
        elsewhen = sample_at(datetime(2012, 11, 20, 9, 8, 7, 6, timezone.utc))._replace(run_id="other")
        paths = [
            *self.patterns(SAMPLE._replace(dag_id=dag_id), SAMPLE_TASK),
            *self.patterns(elsewhen._replace(dag_id=dag_id), "other"),
        ]
        return any(dag_id in part and WILD not in part for part in set(paths[0]).intersection(*paths))

    @cached_property
    def blur(self) -> timedelta | None:
        """How far apart in time two runs with different ids can be and still share a path; None if any distance."""
        run_id = "A.b-c_:+" * 30
        if all(run_id in "/".join(path) for path in self.patterns(SAMPLE._replace(run_id=run_id), SAMPLE_TASK)):
            return timedelta(0)
        # A template that names the day but not the month repeats itself.
        later = [_EPOCH + period for period in _PERIODS[:-1]] + [_EPOCH.replace(year=2002)]
        differs = [self.patterns(sample_at(date), SAMPLE_TASK) != self.sample for date in later]
        if True not in differs or not all(differs[differs.index(True) :]):
            return None
        return _PERIODS[differs.index(True)]


def find_layouts(context: Context) -> list[Layout]:
    """A run's log_template_id does not say where its logs went, so every template is tried for every run."""
    db, schema = context.db, context.schema
    configured = normalize(context.install.settings.get("logging", "log_filename_template", "").value or "")
    stored = db.rows(f"SELECT id, filename FROM {schema['log_template'].sql}") if "log_template" in schema else []
    layouts: dict[tuple[Pattern, ...], Layout] = {}
    for template in dict.fromkeys([CURRENT_DEFAULT, OLD_DEFAULT, configured, *(normalize(row[1]) for row in stored)]):
        try:
            for layout in _layouts_of(template) if template else ():
                layouts.setdefault(tuple(layout.sample), layout)
        except Exception as error:
            used = (
                db.value(f"SELECT 1 FROM {context.sql.runs} WHERE r.log_template_id = {number} LIMIT 1")
                for number, text in stored
                if normalize(text) == template
            )
            if template == configured or any(used):
                raise Refusal(
                    f"The log template {template!r} cannot be rendered from the database: {error}. "
                    "Remove these logs by other means, and set retention_rows_only."
                ) from None
    return list(layouts.values())


def _layouts_of(template: str) -> list[Layout]:
    main, *others = renderers(template)
    layouts = [Layout(template, main)]
    for render in others:
        # Where such a writer fails or cannot tell runs apart, there is nothing of one run's to remove.
        with suppress(Exception):
            layouts += [layout for layout in [Layout(template, render)] if layout.blur is not None]
    return layouts
