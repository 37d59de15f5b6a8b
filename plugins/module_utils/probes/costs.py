"""The audit's inspectors: one for each time that it parses a file."""

from __future__ import annotations

import importlib.util
import os
import pkgutil
import sys
import threading
from types import CodeType
from typing import Any, Callable

from ..process import Json
from .calls import CallWatcher
from .failures import relative_to
from .fingerprints import fingerprint
from .parse import DagFile
from .sampler import Sampler
from .stacks import UserCode

Finish = Callable[[Any], Json]


def measure(file: DagFile) -> Finish:
    """Where the time goes, and which calls leave the process."""
    code = UserCode(file.folder)
    CallWatcher(code, file.note)
    sampler = Sampler(code)
    return lambda _: {**sampler.stop(), "modules": code.modules(), "fingerprints": _fingerprints(file)}


def trace(file: DagFile) -> Finish:
    """Which of the user's functions run. This slows the parse, so it is not the one that is timed."""
    name = UserCode(file.folder).name
    ran: set[tuple[str, int, str]] = set()

    def started(function: CodeType) -> None:
        if path := name(function.co_filename):
            ran.add((path, function.co_firstlineno, function.co_name))

    if monitoring := getattr(sys, "monitoring", None):
        # From Python 3.12 a trace function is several times slower still, but a function can be seen just once.
        def first_start(function: CodeType, _: int) -> object:
            started(function)
            return monitoring.DISABLE

        monitoring.use_tool_id(monitoring.OPTIMIZER_ID, "audit")
        monitoring.register_callback(monitoring.OPTIMIZER_ID, monitoring.events.PY_START, first_start)
        monitoring.set_events(monitoring.OPTIMIZER_ID, monitoring.events.PY_START)
    else:
        threading.settrace(lambda frame, *_: started(frame.f_code))
        sys.settrace(lambda frame, *_: started(frame.f_code))
    return lambda _: {"ran": sorted(ran), "fingerprints": _fingerprints(file)}


def prove(file: DagFile) -> Finish:
    """Measures a patched copy, and checks that a task would still find each module that is now imported late."""
    original = file.options["original_folder"]
    _import_from_copy(original, file.folder)
    measured = measure(file)

    def finish(dags: Any) -> Json:
        seen = measured(dags)
        # Each import is the list of modules that it may load, outermost first.
        late = [modules for path in seen["modules"].values() for modules in file.options["late_imports"].get(path, ())]
        unloaded = {name for modules in late for name in modules if name not in sys.modules}
        lost = {modules[0] for modules in late if modules[0] in unloaded and not importlib.util.find_spec(modules[0])}
        untried = file.options["late_imports"].keys() & UserCode(original).modules().values()
        return {**seen, "unloaded": sorted(unloaded), "lost": sorted(lost), "untried": sorted(untried)}

    return finish


def _fingerprints(file: DagFile) -> Json:
    original, root = file.options.get("original_folder", file.folder), file.options.get("copy_root")
    return {dag_id: fingerprint(dag, original, root) for dag_id, dag in file.serialized.items()}


def _import_from_copy(original: str, copy: str) -> None:
    """PYTHONPATH or the file itself may name the real folder, which would leave the patch untried."""

    def hook(entry: str) -> Any:
        inside = relative_to(original, entry + os.sep)
        finder = inside and pkgutil.get_importer(os.path.normpath(os.path.join(copy, inside)))
        if not finder:
            raise ImportError(entry)
        return finder

    sys.path_hooks.insert(0, hook)
    for entry in [entry for entry in sys.path_importer_cache if relative_to(original, f"{entry}{os.sep}")]:
        del sys.path_importer_cache[entry]
