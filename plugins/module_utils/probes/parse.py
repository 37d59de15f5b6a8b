"""Parses DAG files as the scheduler does: each in its own child of a process that has already imported Airflow."""

from __future__ import annotations

import gc
import importlib.machinery
import itertools
import os
import shutil
import signal
import sys
import tempfile
import time
import traceback
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Callable, List, Mapping, Sequence

from ..errors import ToolkitError
from ..install.install import Install
from ..install.settings import variable_name
from ..process import Json, describe, name_of, named
from . import dagbags, failures, metastore
from .clock import Stopwatch
from .forks import Child, Limits, Send, in_children
from .runner import ask

_EMPTY_DAG = """\
import datetime
from airflow import DAG
dag = DAG("empty", start_date=datetime.datetime(2020, 1, 1))
"""
_TASKS = """\
try:
    from airflow.sdk import BaseOperator, task
except ImportError:
    from airflow.decorators import task
    from airflow.models import BaseOperator
with dag:
    BaseOperator(task_id="operator")
    task(lambda: None, task_id="function")()
"""


@dataclass
class DagFile:
    """What an inspector is told about the file that is about to be imported."""

    path: str
    folder: str
    options: Json
    # Delivers a JSON value at once, so that it survives a crash or a kill.
    note: Callable[[Any], None]
    # By DAG id; filled by the time that the inspector is handed the DAGs.
    serialized: dict[str, Json] = field(default_factory=dict)


# Called in the child before the import. What it returns is called afterwards with the DAGs, and answers in JSON.
Inspector = Callable[[DagFile], Callable[[List[Any]], Any]]
# Called once in the parent, which has Airflow imported, with the parsed files and the options.
Conclusion = Callable[[List[Json], Json], Any]


def list_dag_files(install: Install, folder: str | None = None, env: Mapping[str, str] | None = None) -> list[str]:
    """The files that Airflow would parse, relative to the folder. Runs none of them."""
    files: list[str] = _ask(install, _list, {}, folder, env)["files"]
    return files


def parse_dag_files(
    install: Install,
    folder: str | None = None,
    files: Sequence[str] | None = None,
    *,
    inspectors: Mapping[str, Inspector] | None = None,
    conclusions: Mapping[str, Conclusion] | None = None,
    options: Json | None = None,
    processes: int | None = None,
    timeout: float = 50,
    memory_mb: int = 2048,
    budget: float | None = None,
    env: Mapping[str, str] | None = None,
) -> Json:
    """`files` are relative to the folder, or absolute. Those not started within `budget` seconds are `pending`."""
    request = {
        "files": files,
        "inspectors": {name: name_of(inspector) for name, inspector in (inspectors or {}).items()},
        "conclusions": {name: name_of(conclusion) for name, conclusion in (conclusions or {}).items()},
        "options": options or {},
        "limits": Limits(processes or min(os.cpu_count() or 1, 2), timeout, memory_mb),
        "budget": budget,
    }
    return _ask(install, _parse, request, folder, env)


def _ask(
    install: Install, probe: Callable[[Json], Json], request: Json, folder: str | None, env: Mapping[str, str] | None
) -> Json:
    install.require_airflow()
    folder = os.path.abspath(folder or install.dags_dir)
    if not os.path.isdir(folder):
        raise ToolkitError(f"The DAG folder {folder} does not exist. Check airflow_home or airflow_dags_dir.")
    os.listdir(folder)  # Airflow would take a folder that this user cannot read for an empty one
    with tempfile.TemporaryDirectory(prefix="airflow-parse-") as scratch:
        settings = {
            ("core", "dags_folder"): folder,
            # Our own limit replaces Airflow's, so that a slow file's real time is known.
            ("core", "dagbag_import_timeout"): "0",
            ("core", "dagbag_import_error_tracebacks"): "True",
            ("core", "dagbag_import_error_traceback_depth"): "1000",
            # Importing Airflow makes log folders.
            ("logging", "base_log_folder"): scratch,
            ("scheduler", "child_process_log_directory"): scratch,
        }
        environ = {variable_name(*name): value for name, value in settings.items()}
        if not os.path.exists(install.settings.path):
            environ["AIRFLOW_CONFIG"] = os.devnull  # or older releases write one
        # A scheduler's children share one hash seed, so sets keep their order from parse to parse.
        environ.update(PYTHONHASHSEED="0", PYTHONDONTWRITEBYTECODE="1", **(env or {}))
        return ask(install, probe, {**request, "folder": folder, "scratch": scratch}, environ)


def _list(request: Json) -> Json:
    _leave_no_files()
    return {"files": dagbags.list_files(request["folder"])}


def _parse(request: Json) -> Json:
    _leave_no_files()
    _let_segfaults_crash()
    folder, limits = request["folder"], Limits(*request["limits"])
    listed = dagbags.list_files(folder)
    files = listed if request["files"] is None else request["files"]
    empty = _warm_up(folder, listed, request["scratch"])
    parser = _Parser(folder, {name: named(place) for name, place in request["inspectors"].items()}, request["options"])
    signal.signal(signal.SIGTERM, parser.wind_up)

    baseline = [parser.result(child, limits) for child in in_children(parser.parse, [empty] * 3, limits)]
    deadline = time.monotonic() + (request["budget"] or float("inf"))
    in_time = itertools.takewhile(lambda _: time.monotonic() < deadline, files)
    parsed = {child.item: parser.result(child, limits) for child in in_children(parser.parse, in_time, limits)}
    results = [parsed[name] for name in files if name in parsed]
    return {
        "folder": folder,
        "listed": listed,
        "files": results,
        "concluded": {
            label: named(name)(results, request["options"]) for label, name in request["conclusions"].items()
        },
        "pending": [name for name in files if name not in parsed],
        "empty_dag": {key: min(result[key] for result in baseline) for key in ("seconds", "cpu_seconds")},
    }


def _leave_no_files() -> None:
    """Libraries get their .pyc files, as under the scheduler. The user's folders get no __pycache__."""
    loader: Any = importlib.machinery.SourceFileLoader
    write = loader.set_data

    def set_data(self: Any, path: str, *arguments: Any, **options: Any) -> None:
        if f"{os.sep}site-packages{os.sep}" in path:
            write(self, path, *arguments, **options)

    loader.set_data = set_data
    sys.dont_write_bytecode = False
    # Before 2.7, importing Airflow puts this file in a home that lacks it.
    copy: Any = shutil.copy
    shutil.copy = lambda src, dst, **options: (
        dst if str(dst).endswith("webserver_config.py") else copy(src, dst, **options)
    )


def _warm_up(folder: str, listed: list[str], scratch: str) -> str:
    """Does once what a running scheduler did long ago. Returns the path of an empty DAG."""
    metastore.open_read_only()
    dagbags.pre_import(os.path.join(folder, name) for name in listed)
    empty, typical = Path(scratch, "empty_dag.py"), Path(scratch, "typical_dag.py")
    empty.write_text(_EMPTY_DAG)
    typical.write_text(_EMPTY_DAG + _TASKS)
    for dag in dagbags.load(str(typical), scratch).dags.values():
        with suppress(Exception):  # a cluster policy may have made it unfit
            dagbags.serialize(dag)
    if folder not in sys.path:
        sys.path.append(folder)
    metastore.close_connections()
    gc.freeze()
    return str(empty)


class _Parser:
    def __init__(self, folder: str, inspectors: dict[str, Inspector], options: Json) -> None:
        self._folder, self._inspectors, self._options = folder, inspectors, options
        self._answer: Callable[[list[Any], Json], None] | None = None

    def parse(self, name: str, send: Send) -> None:
        """Runs in the child."""
        path, cpu_of_forking = os.path.join(self._folder, name), time.process_time()
        serialized: dict[str, Json] = {}
        finishers: dict[str, Callable[[list[Any]], Any]] = {}
        faults: dict[str, str] = {}
        for label, inspector in self._inspectors.items():
            note = lambda value, label=label: send({"note": [label, value]})  # noqa: E731
            try:
                finishers[label] = inspector(DagFile(path, self._folder, self._options, note, serialized))
            except Exception as error:
                faults[label] = describe(error)
        stopwatch, cpu_of_inspectors = Stopwatch(), time.process_time() - cpu_of_forking

        def answer(dags: list[Any], failure: Json) -> None:
            self._answer = None
            result = {"seconds": stopwatch.seconds(), "dags": [dag.dag_id for dag in dags], **failure}
            result["cpu_seconds"] = time.process_time() - cpu_of_inspectors + sum(os.times()[2:4])
            result.update(tasks=sum(len(dag.tasks) for dag in dags), inspected={}, inspector_errors=faults)
            for label, finish in finishers.items():
                try:
                    result["inspected"][label] = finish(dags)
                except Exception as error:
                    faults[label] = describe(error)
            send({"result": result})

        self._answer = answer
        dags, errors = [], []
        try:
            os.stat(path)
            bag = dagbags.load(path, self._folder)
            dags, errors = [bag.dags[dag_id] for dag_id in sorted(bag.dags)], list(bag.import_errors.values())
            serialized.update((dag.dag_id, dagbags.serialize(dag)) for dag in dags)
        except BaseException:
            errors.append(traceback.format_exc())
        answer(dags, failures.from_traceback(errors[0], self._folder) if errors else {})

    def wind_up(self, number: int, _: Any) -> None:
        """A stopped child still hands over what its inspectors saw."""
        try:
            if self._answer:
                self._answer([], {})
        finally:
            os._exit(128 + number)

    def result(self, child: Child, limits: Limits) -> Json:
        result: Json = {"file": child.item, "status": "ok", "error": None, "error_at": None, "dags": [], "tasks": 0}
        result.update(seconds=child.seconds, cpu_seconds=child.cpu_seconds)
        result.update(inspected={}, inspector_errors={}, notes={})
        answered = False
        for message in child.messages:
            if "note" in message:
                result["notes"].setdefault(message["note"][0], []).append(message["note"][1])
            else:
                answered = True
                result.update(message["result"])
        if child.wait_status or not answered:
            result.update(failures.from_ending(child, limits, self._folder))
        return result


def _let_segfaults_crash() -> None:
    """Airflow 3's handler returns to the faulting instruction, so the child would spin until the timeout."""
    install = signal.signal
    signal.signal = lambda number, handler: None if number == signal.SIGSEGV else install(number, handler)  # type: ignore[assignment]
