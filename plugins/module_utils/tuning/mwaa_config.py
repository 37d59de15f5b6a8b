"""The job of airflow_mwaa_config: the same profiles, as an environment's configuration options."""

from __future__ import annotations

import re
import time
from typing import Any, Callable, Mapping

from .. import worker
from ..errors import ToolkitError
from ..install.catalog import Name
from ..install.install import Install
from ..install.location import Location
from ..process import Json
from .auto import Host
from .mwaa import Environment, client, without_values
from .mwaa_copy import NoLocalAirflow, download_dags, local_python, stand_in
from .options import flattened
from .plan import make_plan
from .release import Release, dotted
from .site import Found, Site
from .workload import given_or_measured

# Holds what the file beside airflow.cfg holds on a host. Airflow does not read it.
RECORD = "airflow_ops.tuned"
_KEY = re.compile(r"(?=.{1,64}$)[a-z][a-z0-9._]*[a-z0-9_]")
_VALUE = re.compile(r"[ -~]{1,65536}")
# MWAA sets these itself, whatever the options say.
_RESERVED = re.compile(
    r"core\.(executor|load_examples|fernet_key)|database\.sql_alchemy_(conn|connect_args)"
    r"|celery\.(broker_url|result_backend|celery_config_options|worker_enable_remote_control)"
    r"|celery_broker_transport_options\.visibility_timeout|operators\.default_queue|logging\.logging_config_class"
    r"|scheduler\.standalone_dag_processor|webserver\.(config_file|cookie_secure|secret_key)"
    r"|metrics\.(?!statsd_on$|metrics_(allow|block)_list$).*"
)


def tune_mwaa_config(location: Location, request: Json) -> Json:
    return next_step(client("mwaa", request), location, request)


def next_step(mwaa: Any, location: Location, request: Json) -> Json:
    """One look at the environment. An answer with `resume` asks for another."""
    state = request["resume"] or {"started": time.time()}
    if request["resume"]:
        time.sleep(request["poll_interval"])
    environment = Environment(mwaa, request["name"])
    if "result" in state:
        return _outcome(environment, state, request)
    if environment.busy and not request["check_mode"]:
        return _wait(environment, state, request, "Nothing was sent.")

    result = _plan(location, environment, request)
    options = result.pop("options")
    if not result["changed"] or request["check_mode"]:
        return result
    # Measuring takes minutes, and the whole map is sent, so an edit made meanwhile would be lost.
    latest = Environment(mwaa, request["name"])
    if latest.busy or latest.options != environment.options:
        return _wait(latest, state, request, "Nothing was sent.")
    latest.update(options)
    if not request["wait"]:
        return {**result, "summary": [*result["summary"], "The update was sent, and takes 10 to 30 minutes."]}
    state = {"started": time.time(), "result": result, "earlier_update": str(latest.last_update.get("CreatedAt"))}
    return {"resume": state, "progress": f"{environment.name}: the update was sent"}


def _wait(environment: Environment, state: Json, request: Json, consequence: str) -> Json:
    waited = time.time() - state["started"]
    status = f"{environment.name} is {environment.status} after {waited:.0f} s"
    if waited >= request["wait_timeout"]:
        return {"failed": True, "changed": "result" in state, "msg": f"{status}, with no outcome yet. {consequence}"}
    return {"resume": state, "progress": status}


def _outcome(environment: Environment, state: Json, request: Json) -> Json:
    update, result = environment.last_update, state["result"]
    # Just after the call, MWAA may still describe the update before ours.
    is_ours = str(update.get("CreatedAt")) != state["earlier_update"]
    if is_ours and update.get("Status") == "FAILED":
        error = update.get("Error", {})
        cause = f"{error.get('ErrorCode')}: {error.get('ErrorMessage')}"
        given = flattened({**(request["options"] or {}), **(request["custom_options"] or {})})
        sent = {**environment.options, **{f"given {name}": str(value) for name, value in given}}
        raise ToolkitError(f"MWAA failed to update {environment.name} and rolls back. {without_values(cause, sent)}")
    if is_ours and update.get("Status") == "SUCCESS" and not environment.busy:
        return {**result, "summary": [*result["summary"], "The update succeeded; workers were replaced gracefully."]}
    return _wait(environment, state, request, "The update was sent and goes on; run again to see its result.")


def _plan(location: Location, environment: Environment, request: Json) -> Json:
    facts = {**request, "current": environment.options, "cores": environment.cores, "release": environment.release}
    try:
        python = local_python(location, environment)
    except NoLocalAirflow as lack:
        if request["profile"] == "auto":
            raise ToolkitError(f"The auto profile {lack}, or use scheduler_tuning_profile=low_cpu.") from None
        result = _plan_options(Release(environment.release), facts, _no_survey)
        if request["options"]:
            result["warnings"].append(f"The names of the options were not checked: that {lack}.")
        return result
    with stand_in(location, environment, python) as local:
        if request["profile"] == "auto" and not request["workload"]:
            download_dags(client("s3", request), environment, str(local.dags_dir))
        return worker.run(local, _plan_beside_airflow, facts)


def _no_survey() -> Host:
    raise AssertionError("Only auto surveys.")


def _plan_beside_airflow(install: Install, facts: Json) -> Json:
    def survey() -> Host:
        workload = given_or_measured(install, facts["workload"])
        return Host(facts["cores"], workload, facts["cpu_budget"], None, "MWAA does not tell its connection limit.")

    return _plan_options(Release.installed(install.catalog), facts, survey)


def _plan_options(release: Release, facts: Json, survey: Callable[[], Host]) -> Json:
    current: dict[str, str] = facts["current"]
    record = dict(re.findall(r"([^,=]+)=([^,]*)", current.get(RECORD, "")))
    site = Site(release, _finder(release, current), record)
    plan = make_plan(site, facts, lambda name: current.get(dotted(name)), survey)
    for name, value in plan.changes.items():
        if not _KEY.fullmatch(dotted(name)):
            raise ToolkitError(f"MWAA takes no option named {dotted(name)}: the limit is 64 characters.")
        if not _VALUE.fullmatch(value):
            raise ToolkitError(f"MWAA takes only 1 to 65,536 printable ASCII characters as {dotted(name)}.")
    options = {**current, **{dotted(name): value for name, value in plan.changes.items()}}
    options.pop(RECORD, None)
    if plan.record:
        options[RECORD] = ",".join(f"{name}={value}" for name, value in plan.record.items())

    result = plan.report(_finder(release, options))
    notes = [
        f"MWAA sets {dotted(name)} itself, so expect this value to have no effect."
        for name in site.given
        if _RESERVED.fullmatch(dotted(name))
    ]
    notes += [
        f"{dotted(former)} is a stale copy: Airflow {facts['release']} uses {dotted(choice.name)} instead. Remove it."
        for choice in plan.choices
        for former in sorted(release.spellings(choice.name) - {choice.name})
        if dotted(former) in options and dotted(choice.name) in options and former not in release.options
    ]
    place = f"MWAA environment {facts['name']}"
    if plan.changes and facts["diff_mode"]:
        result["diff"] = plan.diff(place, lambda name: f"{dotted(name)} = ", lambda name: current.get(dotted(name)))
    return {
        **result,
        # The record alone is not worth half an hour of restarts.
        "changed": bool(plan.changes),
        "options": options,
        "release": facts["release"],
        "warnings": result["warnings"] + notes,
        "summary": [f"Airflow {facts['release']}, {place}", *result["summary"], *notes],
    }


def _finder(release: Release, options: Mapping[str, str]) -> Callable[[Name], Found | None]:
    def find(name: Name) -> Found | None:
        spellings = (dotted(each) for each in (name, release.renamed.get(name, name)))
        return next((Found(options[key], f"the option {key}", True) for key in spellings if key in options), None)

    return find
