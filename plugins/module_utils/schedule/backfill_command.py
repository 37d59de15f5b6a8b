"""Airflow's own backfill command, run apart from Ansible so that a lost connection does not break it off."""

from __future__ import annotations

import fcntl
import os
import re
import shlex
import subprocess
from pathlib import Path

from ..errors import ToolkitError
from ..install.install import Install
from ..install.secrets import mask_url
from ..install.settings import variable_name
from ..process import Json

_ENDED = "airflow_ops.toolkit: ended with status "
_EXCEPTION = re.compile(r"^[\w.]+(?:Error|Exception|Backfill\w*|NotFound|NotAllowed): .*", re.MULTILINE)
_TAIL = 64 * 1024


def commands(install: Install, dag_id: str, plan: Json) -> list[list[str]]:
    version = install.catalog.version
    found = []
    for each in plan["ranges"]:
        if version >= (3,):
            command = ["backfill", "create", f"--dag-id={dag_id}", f"--from-date={each['first']}"]
            command += [f"--to-date={each['last']}", f"--reprocess-behavior={each['reprocess']}"]
        else:
            command = ["dags", "backfill", f"--start-date={each['first']}", f"--end-date={each['last']}"]
            command += ["--reset-dagruns", "--yes"] * each["reset"]
            command += ["--continue-on-failures"] * (version >= (2, 3) and not plan["depends_on_past"])
            command += [f"--subdir={plan['source']}"] * os.path.exists(plan["source"]) + ["--", dag_id]
        found.append([install.python, "-m", "airflow", *command])
    return found


def environment(install: Install) -> dict[str, str]:
    """LocalExecutor's workers close the pooled connections that they inherit, now and then under the command's feet."""
    version = install.catalog.version
    section = "database" if version >= (2, 3) else "core"
    return {variable_name(section, "sql_alchemy_pool_enabled"): "False"} if version < (3,) else {}


def log_of(install: Install, dag_id: str) -> Path:
    """The command's output. The running command holds a lock on it."""
    return Path(install.home, "backfill-logs", f"{dag_id}.log")


def launch(request: Json) -> Json:
    """A probe, for the sake of the services' environment."""
    log = Path(request["log"])
    log.parent.mkdir(exist_ok=True)
    with open(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "ab") as output:
        if not _lock(output.fileno()):
            raise ToolkitError(f"Another backfill has just started; its output is in {log}.")
        output.truncate(0)
        calls = [shlex.join(command) for command in request["commands"]]
        if request["stop_on_failure"]:
            calls = [" && ".join(calls)]
        script = "status=0; " + "".join(f"{call} || status=$?; " for call in calls) + f'echo; echo "{_ENDED}$status"'
        # On stdin, since thousands of ranges would not fit in an argument.
        detached = f"{{ {script}; }} </dev/null &\n".encode()
        subprocess.run(["sh"], input=detached, stdout=output, stderr=output, start_new_session=True, check=True)
    return {}


def is_running(log: Path) -> bool:
    if not log.exists():
        return False
    with log.open("rb") as file:
        return not _lock(file.fileno(), fcntl.LOCK_SH) and _ENDED not in _tail(log)


def failure(log: Path) -> str | None:
    """Why the command, which has ended, did not succeed."""
    tail = _tail(log)
    status = re.search(rf"{_ENDED}(\d+)", tail)
    if status and status[1] == "0":
        return None
    cause = "".join(f" {mask_url(line)[:300]}" for line in _EXCEPTION.findall(tail)[-1:])
    return f"Airflow's command {f'ended with status {status[1]}' if status else 'was stopped'}.{cause}"


def _tail(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - _TAIL))
        return file.read().decode(errors="replace")


def _lock(descriptor: int, kind: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
