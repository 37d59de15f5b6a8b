"""Runs where a DAG file is parsed, and notes what Airflow forgets: how its dates were written, and where."""

from __future__ import annotations

import importlib
import re
import sys
from datetime import datetime
from types import FrameType
from typing import Any, Callable, Iterator, NamedTuple, Sequence

from ...process import Json
from ..failures import relative_to
from ..parse import DagFile
from .origins import Site, origin_of
from .timetables import encoded, has_timetables
from .zones import utc, zone_name

_DATES = ("start_date", "end_date")
_SCHEDULES = ("schedule", "schedule_interval", "timetable")
_ENDS_IN_A_ZONE = re.compile(r":\d\d(\.\d+)?\s*(Z|[+-]\d\d(:?\d\d)?)$")


class _Construction(NamedTuple):
    owner: Any  # held so that its id is not used again
    dates: dict[tuple[str, ...], datetime | str]
    schedules: list[Any]
    stack: list[Site]


_constructions: dict[int, _Construction] = {}


def inspect_schedules(file: DagFile) -> Callable[[list[Any]], list[Json]]:
    if not has_timetables():
        return lambda dags: []
    _watch()
    return lambda dags: facts_of(dags, file.folder)


def _watch() -> None:
    """Every DAG and operator passes its dates to convert_to_utc, which makes naive ones aware.

    Wrapping the constructors instead would add a frame, and Airflow takes a DAG's file from the calling frame.
    """
    import airflow

    in_sdk = tuple(map(int, airflow.__version__.split(".")[:2])) >= (3, 1)
    module: Any = importlib.import_module("airflow.sdk.timezone" if in_sdk else "airflow.utils.timezone")
    convert = module.convert_to_utc

    def convert_to_utc(value: Any) -> Any:
        frame: FrameType | None = sys._getframe(1)
        if frame and frame.f_code.co_name == "__attrs_post_init__":
            frame = frame.f_back
        if frame and frame.f_code.co_name == "__init__" and (value or "dag_id" in frame.f_code.co_varnames):
            _note(frame)
        return convert(value)

    module.convert_to_utc = convert_to_utc


def _note(frame: FrameType) -> None:
    given = frame.f_locals
    if id(given.get("self")) in _constructions:
        return
    defaults = given.get("default_args") if "dag_id" in given else None
    written: dict[tuple[str, ...], Any] = {(name,): given.get(name) for name in _DATES}
    if isinstance(defaults, dict):
        written.update({("default_args", name): defaults.get(name) for name in _DATES})
    dates = {path: date for path, date in written.items() if isinstance(date, (datetime, str))}
    schedules = [given.get(name) for name in _SCHEDULES]
    _constructions[id(given.get("self"))] = _Construction(given.get("self"), dates, schedules, list(_user_stack(frame)))


def _user_stack(frame: FrameType | None) -> Iterator[Site]:
    while frame:
        module, code = str(frame.f_globals.get("__name__")), frame.f_code
        if not module.startswith("airflow.") and not code.co_filename.startswith("<"):
            yield Site(code.co_filename, frame.f_lineno, frame.f_globals)
            if code.co_name == "<module>":
                return
        elif code.co_name == "factory" and hasattr(frame.f_locals.get("f"), "__code__"):
            # The arguments of @dag are written above the function, not where it is called.
            function = frame.f_locals["f"]
            yield Site(function.__code__.co_filename, function.__code__.co_firstlineno, function.__globals__)
        frame = frame.f_back


def facts_of(dags: Sequence[Any], folder: str) -> list[Json]:
    """Facts for Schedule.of, a DAG each. One that cannot be read has a `problem` instead."""
    found = []
    for dag in dags:
        if getattr(dag, "parent_dag", None):
            continue
        try:
            found.append(_facts(dag))
        except Exception as error:
            problem = f"{type(error).__name__}: {error}"
            found.append({"dag_id": dag.dag_id, "file": dag.fileloc, "line": 1, "problem": problem})
        for place in (found[-1], *found[-1].get("dates", ())):
            place["file"] = relative_to(folder, place["file"]) or place["file"]
    return found


def _facts(dag: Any) -> Json:
    made = _constructions.get(id(dag))
    site = made.stack[0] if made and made.stack else Site(dag.fileloc, 1, {})
    tasks = list(dag.tasks)
    start, end = _bounds(dag, tasks)
    dates = list(_dates(dag, tasks))
    given = made.schedules if made else []
    where = next((name for name, value in zip(_SCHEDULES, given) if _is_schedule(value)), None)
    written = origin_of(made.stack, [where]) if made and made.stack and where else site
    return {
        "dag_id": dag.dag_id,
        "source": dag.fileloc,
        "file": written.file,
        "line": written.line,
        "timetable": encoded(dag.timetable),
        "given_as": "nothing" if not where else "timetable" if any(map(_is_timetable, given)) else "value",
        "zone": zone_name(dag.timezone),
        "start": start and utc(start).isoformat(),
        "end": end and utc(end).isoformat(),
        "catchup": bool(dag.catchup),
        "paused_at_creation": dag.is_paused_upon_creation,
        "max_active_runs": dag.max_active_runs,
        "first_tasks": sum(not task.upstream_task_ids for task in tasks),
        "depends_on_past": any(task.depends_on_past for task in tasks),
        "clears_other_dags": any(task.task_type == "ExternalTaskMarker" for task in tasks),
        "dates": [date for date in dates if date["naive"] or date["moving"]],
    }


def _is_timetable(value: Any) -> bool:
    return hasattr(value, "active_runs_limit") or hasattr(value, "next_dagrun_info")


def _is_schedule(value: Any) -> bool:
    return isinstance(value, str) or hasattr(value, "days") or _is_timetable(value)


def _bounds(dag: Any, tasks: list[Any]) -> tuple[datetime | None, datetime | None]:
    """Tasks' own dates count too. Only the scheduler's kind of DAG has the property that says how."""
    from airflow.serialization import serialized_objects

    owner = type(dag) if hasattr(type(dag), "_time_restriction") else serialized_objects.SerializedDAG
    restriction = owner._time_restriction.func(dag)
    return restriction.earliest, restriction.latest


def _dates(dag: Any, tasks: list[Any]) -> Iterator[Json]:
    inherited = [dag.default_args.get(name) for name in _DATES]
    for owner in (dag, *tasks):
        made = _constructions.get(id(owner))
        for path, date in made.dates.items() if made and made.stack else ():
            naive = not _ENDS_IN_A_ZONE.search(date) if isinstance(date, str) else date.tzinfo is None
            if not naive and (path[-1] == "end_date" or (owner is not dag and date in inherited)):
                continue
            origin = origin_of(made.stack if made else (), path)
            # No one types microseconds, so they give away a clock that the source does not show.
            ticking = origin.reads_clock or getattr(date, "microsecond", 0) not in (0, 999_999)
            yield {
                "argument": f"default_args[{path[1]!r}]" if path[1:] else path[0],
                "task": None if owner is dag else owner.task_id,
                "file": origin.file,
                "line": origin.line,
                "naive": naive,
                "moving": ticking and path[-1] == "start_date",
                "value": date if isinstance(date, str) else date.isoformat(),
            }


def stored_dag(dag_id: str) -> list[Any]:
    """The copy that the scheduler works from, if the database has one."""
    from airflow.models.serialized_dag import SerializedDagModel

    row = SerializedDagModel.get(dag_id)
    return [row.dag] if row else []
