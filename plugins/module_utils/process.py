"""Calls a function of this collection under another interpreter, with JSON both ways."""

from __future__ import annotations

import importlib
import json
import os
import subprocess
import sys
import traceback
from typing import Any, Callable, Dict, Mapping

from .errors import Refusal, ToolkitError

Json = Dict[str, Any]

_START = f"import sys; sys.path[0] = sys.argv[1]; from {__name__} import serve; serve()"


def code_root() -> str:
    """The folder or zip file that this code was imported from."""
    return __file__.rsplit(os.sep, __name__.count(".") + 1)[0]


def name_of(function: Callable[..., Any]) -> str:
    return f"{function.__module__}:{function.__name__}"


def named(name: str) -> Any:
    module, _, function = name.partition(":")
    return getattr(importlib.import_module(module), function)


def call(
    python: str,
    function: Callable[[Json], Json],
    request: Json,
    env: Mapping[str, str] | None = None,
    timeout: float | None = None,
) -> Json:
    """The request travels on stdin, so that no secret shows in the process list."""
    message = json.dumps({"function": name_of(function), "request": request})
    try:
        done = subprocess.run(
            [python, "-c", _START, code_root()],
            input=message,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=env,
            cwd="/",
            timeout=timeout,
        )
    except OSError as error:
        raise ToolkitError(f"Cannot run {python}: {error.strerror}. Check airflow_python.") from None
    except subprocess.TimeoutExpired:
        raise ToolkitError(f"{python} gave no answer within {timeout} seconds.") from None
    if not done.stdout.startswith("{"):
        last_words = "".join(done.stderr.strip().splitlines()[-1:])
        raise ToolkitError(f"{python} ended with status {done.returncode} and no answer. {last_words}".strip())
    reply = json.loads(done.stdout)
    if "error" in reply:
        raise (Refusal if reply["refusal"] else ToolkitError)(reply["error"])
    answer: Json = reply["answer"]
    return answer


def describe(error: Exception) -> str:
    if isinstance(error, ToolkitError):
        return str(error)
    if isinstance(error, OSError) and error.filename:
        cure = " Set airflow_user to the account that Airflow runs as." if isinstance(error, PermissionError) else ""
        return f"{error.filename}: {error.strerror}.{cure}"
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} at {os.path.basename(place.filename)}:{place.lineno}: {error}"


def serve() -> None:
    message = json.load(sys.stdin)
    # Airflow and DAG files print, so only the reply gets the real stdout.
    with os.fdopen(os.dup(1), "w") as channel:
        os.dup2(2, 1)
        try:
            reply = {"answer": named(message["function"])(message["request"])}
        except Exception as error:
            reply = {"error": describe(error), "refusal": isinstance(error, Refusal)}
        channel.write(json.dumps(reply))
