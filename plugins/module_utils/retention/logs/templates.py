"""Renders a log_filename_template into path patterns, with the names that Airflow gives it."""

from __future__ import annotations

import re
import secrets
from datetime import datetime
from types import SimpleNamespace
from typing import Any, Callable, NamedTuple

from .shapes import LOOPS, NAME, NUMBER, TEXT

CURRENT_DEFAULT = (
    "dag_id={{ ti.dag_id }}/run_id={{ ti.run_id }}/task_id={{ ti.task_id }}/"
    "{% if ti.map_index >= 0 %}map_index={{ ti.map_index }}/{% endif %}attempt={{ try_number }}.log"
)
OLD_DEFAULT = "{{ ti.dag_id }}/{{ ti.task_id }}/{{ ts }}/{{ try_number }}.log"

# A number that survives arithmetic and formatting, and that no id can hold by chance.
_STEM = str(10**18 + secrets.randbelow(10**18))
_ANY_NUMBER = int(_STEM + "50")
# These differ from try to try, and the row only holds the last.
_PER_TRY = {**dict.fromkeys(("hostname", "unixname", "pool", "queue", "operator"), TEXT), "id": NAME, "job_id": NUMBER}


class Run(NamedTuple):
    id: int
    dag_id: str
    run_id: str
    date: datetime
    interval_start: datetime | None
    interval_end: datetime | None


# Takes a run and a task id, and gives the paths with wildcards that the task's logs may have.
Renderer = Callable[[Run, str], "set[str]"]


class _Date(datetime):
    """Prints as pendulum 3 does, and borrows its methods."""

    def __getattr__(self, name: str) -> Any:
        import pendulum

        return getattr(pendulum.instance(datetime.combine(self.date(), self.timetz())), name)


class _OldDate(_Date):
    def __str__(self) -> str:
        return self.isoformat()


def normalize(template: str) -> str:
    return template.strip().replace("try_number|default(ti.try_number)", "try_number")


def current_default(run: Run, task_id: str) -> set[str]:
    folder, file = f"dag_id={run.dag_id}/run_id={run.run_id}/task_id={task_id}", f"{LOOPS}/attempt={NUMBER}.log"
    return {f"{folder}/{file}", f"{folder}/map_index={NUMBER}/{file}"}


def old_default(run: Run, task_id: str) -> set[str]:
    return {f"{run.dag_id}/{task_id}/{run.date.isoformat()}/{LOOPS}/{NUMBER}.log"}


def renderers(template: str) -> list[Renderer]:
    """The first is for the task itself. Others are for writers that print dates differently or know fewer names."""
    # Jinja would cost more than the deleting.
    known = {CURRENT_DEFAULT: current_default, OLD_DEFAULT: old_default}.get(template)
    if known:
        return [known]
    if "{{" not in template:
        return [_renderer(template, lambda names: template.format(**_fields(names)), _Date)]
    from jinja2 import StrictUndefined
    from jinja2.sandbox import SandboxedEnvironment

    strict = SandboxedEnvironment(undefined=StrictUndefined).from_string(template)
    lenient = SandboxedEnvironment().from_string(template)

    def knowing(*few: str) -> Renderer:
        return _renderer(template, lambda names: lenient.render({name: names[name] for name in few}), _Date)

    return [
        *(_renderer(template, strict.render, kind) for kind in (_Date, _OldDate)),
        knowing("ti", "ts", "try_number", "log_position"),
        knowing("ti", "try_number"),
    ]


def _renderer(template: str, render: Callable[[dict[str, Any]], str], date_kind: type[_Date]) -> Renderer:
    tries = (1, _ANY_NUMBER) if re.search(r"\bif\b", template) else (_ANY_NUMBER,)
    indexes = (-1, _ANY_NUMBER) if "map_index" in template else (-1,)
    places_loops = "log_position" in template
    variants = [(t, i, p) for t in tries for i in indexes for p in (("", LOOPS) if places_loops else ("",))]

    def paths(run: Run, task_id: str) -> set[str]:
        found = {render(_names(run, task_id, date_kind, *variant)) for variant in variants}
        found = {re.sub(rf"0*{_STEM}\d\d", NUMBER, path) for path in found}
        return (
            found
            if places_loops
            else {re.sub("[^/]*$", lambda file: f"{LOOPS}/{file[0]}", path, count=1) for path in found}
        )

    return paths


def _names(run: Run, task_id: str, kind: type[_Date], try_number: int, map_index: int, position: str) -> dict[str, Any]:
    date, start, end = (moment and kind.combine(moment.date(), moment.timetz()) for moment in run[3:])
    dates = {"execution_date": date, "logical_date": date, "data_interval_start": start, "data_interval_end": end}
    ids = {"dag_id": run.dag_id, "run_id": run.run_id}
    dag_run = SimpleNamespace(**ids, **dates)
    ti = SimpleNamespace(
        **ids, **dates, **_PER_TRY, task_id=task_id, map_index=map_index, try_number=try_number, dag_run=dag_run
    )
    ts = run.date.isoformat()
    return {
        **dates,
        "ti": ti,
        "task_instance": ti,
        "dag_run": dag_run,
        "dag": SimpleNamespace(dag_id=run.dag_id),
        "task": SimpleNamespace(dag_id=run.dag_id, task_id=task_id),
        "run_id": run.run_id,
        "try_number": try_number,
        "log_position": position,
        "ts": ts,
        "ts_nodash": f"{run.date:%Y%m%dT%H%M%S}",
        "ts_nodash_with_tz": ts.replace("-", "").replace(":", ""),
        "ds": ts[:10],
        "ds_nodash": f"{run.date:%Y%m%d}",
    }


def _fields(names: dict[str, Any]) -> dict[str, Any]:
    dates = ("execution_date", "logical_date", "data_interval_start", "data_interval_end")
    return {
        **{name: getattr(names["ti"], name) for name in ("dag_id", "task_id", "run_id", "try_number")},
        **{name: names[name].isoformat() if names[name] else "" for name in dates},
        "log_position": names["log_position"],
    }
