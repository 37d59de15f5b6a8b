"""Explains a deployed DAG from its facts and its history. Runs where Airflow is imported."""

from __future__ import annotations

from datetime import datetime

from ..install.catalog import Catalog
from ..probes.schedules.check import default_zone
from ..probes.schedules.timetables import Run, Schedule
from ..probes.schedules.zones import UTC
from ..process import Json
from .explain import Situation, explain
from .typed import optional_moment


def explain_deployed(facts: Json, request: Json) -> Json:
    schedule = Schedule.of(facts)
    schedule.catchup = request.get("catchup", schedule.catchup)
    unpause = optional_moment(request, "unpause", schedule.zone)
    last = request.get("last") and Run(*(moment and datetime.fromisoformat(moment) for moment in request["last"]))
    notes = [
        f"{date['argument']} at {date['file']}:{date['line']} has no time zone, so it is read as {default_zone()}."
        for date in facts["dates"]
        if date["naive"]
    ]
    if "no_history" in request:
        notes.append(f"The DAG is taken as new, since the database gave no answer. {request['no_history']}")
    situation = Situation(
        now=unpause or datetime.now(UTC),
        unpausing=bool(unpause) or request.get("paused") is not False,
        paused=bool(request.get("paused")),
        last=last,
        manual_run=optional_moment(request, "manual_run", schedule.zone),
        moving=any(date["moving"] for date in facts["dates"]),
        given_as_timetable=facts["given_as"] == "timetable",
        max_active_runs=facts["max_active_runs"],
        notes=notes,
    )
    title = f"{facts['dag_id']} ({facts['file']}:{facts['line']})"
    return explain(title, schedule, situation, request, str(Catalog().release))
