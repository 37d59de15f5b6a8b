"""The steps that the action plugin asks the host for, one a call."""

from __future__ import annotations

import base64
import json
import os
import tempfile
from contextlib import suppress
from typing import Any, Iterator

from ..errors import ToolkitError
from ..install.install import Install
from ..probes import costs
from ..probes.parse import Inspector, parse_dag_files
from ..probes.schedules.check import LABEL, check_schedules
from ..probes.schedules.inspector import inspect_schedules
from ..probes.schedules.zones import zone_named
from ..process import Json
from .sources import read_sources
from .trial import patched_copy

# Each slice imports Airflow again, so they are longer than those of other jobs.
_SLICE_SECONDS = 60
_TRACING_SLOWDOWN = 3


def audit_step(install: Install, request: Json) -> Json:
    step = json.loads(request["step"] or '{"name": "describe"}')
    steps = {"describe": _describe, "measure": _measure, "trace": _trace, "read": _read, "prove": _prove}
    return {"answer": json.dumps(steps[step["name"]](install, request, step))}


def _describe(install: Install, request: Json, _: Json) -> Json:
    install.require_airflow()
    for name in ("timeout", "memory_mb", "processes", "min_seconds", "max_seconds"):
        if request[name] is not None and not request[name] > 0:
            raise ToolkitError(f"{name} must be more than 0, not {request[name]:g}.")
    if (request["max_calls"] or 0) < 0:
        raise ToolkitError(f"max_calls must be 0 or more, not {request['max_calls']}.")
    if request["schedules"] and request["schedule_timezone"]:
        zone_named(request["schedule_timezone"], "schedule_timezone")
    parser, killer = ("dag_processor",) * 2 if install.catalog.version >= (3,) else ("scheduler", "core")
    processes = int(_number(install, parser, "parsing_processes", "2"))
    options = {name: value for name, value in request.items() if name != "step"}
    options["timeout"] = request["timeout"] or _number(install, killer, "dag_file_processor_timeout", "50") or 50
    options["processes"] = request["processes"] or max(min(processes, os.cpu_count() or 1), 1)
    airflow = {
        "release": install.catalog.release,
        "dags_dir": install.dags_dir,
        "min_file_process_interval": _number(install, parser, "min_file_process_interval", "30"),
        "dagbag_import_timeout": _number(install, "core", "dagbag_import_timeout", "30"),
        "parsing_processes": processes,
        "not_audited": list(_not_audited(install)),
    }
    return {"options": options, "airflow": airflow}


def _not_audited(install: Install) -> Iterator[str]:
    """What Airflow parses besides the DAG folder."""
    if install.settings.flag("core", "load_examples"):
        yield "its example DAGs, since [core] load_examples is on"
    if install.catalog.version >= (3,) and not install.location.dags_dir:
        with suppress(ValueError, TypeError, KeyError):  # then Airflow's own parser does not start
            for bundle in json.loads(install.settings.get("dag_processor", "dag_bundle_config_list").value or ""):
                path = bundle.get("kwargs", {}).get("path") or install.dags_dir
                if not bundle["classpath"].endswith(".LocalDagBundle") or os.path.normpath(path) != install.dags_dir:
                    yield f"the bundle {bundle['name']}; name its folder in airflow_dags_dir"


def _number(install: Install, section: str, key: str, default: str) -> float:
    found = install.settings.get(section, key, default)
    try:
        return float(found.value or "")
    except ValueError:
        raise ToolkitError(f"{found.origin} is {found.value!r}, which is not a number.") from None


def _parse(install: Install, request: Json, step: Json, **arguments: Any) -> Json:
    limits = {name: request[name] for name in ("timeout", "memory_mb", "processes")}
    parsed = parse_dag_files(install, files=step["files"], budget=_SLICE_SECONDS, **{**limits, **arguments})
    for file in parsed["files"]:
        if fault := file["inspector_errors"].get("costs"):
            file.update(status="error", error=f"The audit could not inspect it: {fault}")
    del parsed["listed"]
    return parsed


def _measure(install: Install, request: Json, step: Json) -> Json:
    if not request["schedules"]:
        return _parse(install, request, step, inspectors={"costs": costs.measure})
    inspectors: dict[str, Inspector] = {LABEL: inspect_schedules, "costs": costs.measure}
    options = {name: request[name] for name in ("schedule_timezone", "schedule_flood_runs")}
    parsed = _parse(
        install, request, step, inspectors=inspectors, conclusions={LABEL: check_schedules}, options=options
    )
    for file in parsed["files"]:
        file["inspected"].pop(LABEL, None)
    return parsed


def _trace(install: Install, request: Json, step: Json) -> Json:
    timeout = request["timeout"] * _TRACING_SLOWDOWN
    return _parse(install, request, step, inspectors={"costs": costs.trace}, timeout=timeout)


def _read(install: Install, _: Json, step: Json) -> Json:
    plugins = install.settings.get("core", "plugins_folder", "{AIRFLOW_HOME}/plugins").value
    return read_sources(install.dags_dir, step["files"], [plugins] if plugins and os.path.isabs(plugins) else [])


def _prove(install: Install, request: Json, step: Json) -> Json:
    folder = os.path.abspath(install.dags_dir)
    patched = {name: base64.b64decode(source) for name, source in step["patched"].items()}
    with tempfile.TemporaryDirectory(prefix="airflow-audit-") as scratch:
        root = os.path.realpath(scratch)
        options = {"original_folder": folder, "copy_root": root, "late_imports": step["late_imports"]}
        copy = patched_copy(folder, root, patched)
        return _parse(install, request, step, folder=copy, inspectors={"costs": costs.prove}, options=options)
