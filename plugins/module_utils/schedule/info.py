"""The job of airflow_schedule_info: a what-if, one deployed DAG, or a check of them all."""

from __future__ import annotations

from contextlib import closing

from ..errors import ToolkitError
from ..install.install import Install
from ..probes.parse import parse_dag_files
from ..probes.schedules import findings
from ..probes.schedules.check import LABEL, check_schedules
from ..probes.schedules.history import History, Registered
from ..probes.schedules.inspector import inspect_schedules
from ..probes.schedules.zones import zone_named
from ..process import Json
from .deployed import ask_about
from .next_runs import explain_deployed
from .what_if import explain_what_if

MOST_RUNS = 1000
_WHAT_IF_ONLY = ("start", "end", "dag_timezone")


def schedule_info(install: Install, request: Json) -> Json:
    install.require_airflow(since=(2, 2))
    # A role passes an unset variable as an empty text.
    request = {name: value for name, value in request.items() if value not in (None, "")}
    if not 1 <= request.setdefault("count", 5) <= MOST_RUNS:
        raise ToolkitError(f"schedule_count must be from 1 to {MOST_RUNS:,}, not {request['count']}.")
    if "timezone" in request:
        zone_named(request["timezone"], "schedule_timezone")
    if "cron" in request and "dag_id" in request:
        raise ToolkitError("Give schedule_dag_id for a deployed DAG or schedule_cron for a what-if, not both.")
    if "cron" in request:
        return explain_what_if(install, request)
    stray = [name for name in _WHAT_IF_ONLY if name in request]
    if stray:
        raise ToolkitError(f"schedule_{stray[0]} belongs to a what-if, which also needs schedule_cron.")
    return _deployed(install, request) if "dag_id" in request else _check_all(install, request)


def _deployed(install: Install, request: Json) -> Json:
    known: dict[str, Registered] = {}
    request["dag_id"] = request["dag_id"].strip()
    try:
        with closing(History(install)) as history:
            known, last = history.dags(), history.last_run(request["dag_id"])
        request["last"] = last and [moment and moment.isoformat() for moment in last]
        request["paused"] = known[request["dag_id"]].paused if request["dag_id"] in known else None
    except ToolkitError as error:
        request["no_history"] = str(error)
    return ask_about(install, known, explain_deployed, request, stored=False)


def _check_all(install: Install, request: Json) -> Json:
    options = {"schedule_timezone": request.get("timezone"), "schedule_flood_runs": request.get("flood_runs")}
    parsed = parse_dag_files(
        install, inspectors={LABEL: inspect_schedules}, conclusions={LABEL: check_schedules}, options=options
    )
    result = findings.merge([parsed["concluded"][LABEL]])
    failure = findings.failure(result, request.get("fail_on", ()))
    return {**result, "summary": findings.summary(result), **({"failed": True, "msg": failure} if failure else {})}
