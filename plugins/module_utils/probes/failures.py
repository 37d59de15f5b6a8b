"""Says why a DAG file did not parse, and where, without repeating any value that the error may carry."""

from __future__ import annotations

import linecache
import os
import re
import signal
from functools import lru_cache

from ..process import Json
from .forks import Child, Limits

_FRAME = re.compile(r'^ +File "(.+)", line (\d+)', re.MULTILINE)
_EXCEPTION = re.compile(r"^(?:[\w.<>]+\.)?(\w+)(?:: (.*))?$", re.MULTILINE)
# These speak of code. Any other message can quote a Variable's value, a URL with a token or a statement's parameters.
_ABOUT_CODE = re.compile(
    r"(Import|ModuleNotFound|Syntax|Indentation|Tab|Name|UnboundLocal|Attribute|Recursion|ZeroDivision|Memory)Error"
    r"|Airflow(DagCycle|DagDuplicatedId|NotFound)Exception|DuplicateTaskIdFound"
)
_HARMLESS_MESSAGE = re.compile(
    r"'Variable \S+ does not exist'|VARIABLE_NOT_FOUND.*|\(sqlite3.OperationalError\) no such table: \w+"
    r"|(Failed to serialize \w+ '[\w.-]+': )?[\w ]+ '[\w.]+' is not registered.*"
    r"|[\w.]+\(\) (got an unexpected keyword argument '\w+'|missing \d+ required .*)"
)

_real = lru_cache(maxsize=None)(os.path.realpath)


def relative_to(folder: str, path: str) -> str | None:
    """None for a path outside the folder."""
    for root in (folder, _real(folder)):
        if path.startswith(root + os.sep):
            return os.path.normpath(path[len(root) + 1 :])
    return None


def from_traceback(text: str, folder: str) -> Json:
    frames = list(_FRAME.finditer(text))
    raised = _EXCEPTION.search(text, frames[-1].end() if frames else 0)
    kind, message = (raised[1], raised[2] or "") if raised else ("An error", "")
    place = _first_in(folder, frames[::-1])
    source = linecache.getline(frames[-1][1], int(frames[-1][2])) if frames else ""
    is_literal = source.lstrip().startswith("raise ") and message in source
    shown = message and (is_literal or _ABOUT_CODE.fullmatch(kind) or _HARMLESS_MESSAGE.fullmatch(message))
    status = "exited" if kind == "SystemExit" else "error"
    return {"status": status, "error": f"{kind}: {message[:300]}" if shown else kind, "error_at": place}


def from_ending(child: Child, limits: Limits, folder: str) -> Json:
    """For a child that was stopped, or ended before it had answered."""
    if child.stopped_for == "timeout":
        status, error = "timeout", f"Still loading after {limits.seconds:g} s, and stopped"
    elif child.stopped_for == "memory":
        status, error = "memory", f"Took more than {limits.memory_mb} MB of memory, and was stopped"
    elif os.WIFSIGNALED(child.wait_status):
        status, error = "crashed", f"Crashed: {signal.strsignal(os.WTERMSIG(child.wait_status))}"
    else:
        status, error = "exited", f"Ended the process with status {os.WEXITSTATUS(child.wait_status)}"
    return {"status": status, "error": error, "error_at": _first_in(folder, list(_FRAME.finditer(child.last_stack)))}


def _first_in(folder: str, frames: list[re.Match[str]]) -> Json | None:
    places = ({"file": relative_to(folder, frame[1]), "line": int(frame[2])} for frame in frames)
    return next((place for place in places if place["file"]), None)
