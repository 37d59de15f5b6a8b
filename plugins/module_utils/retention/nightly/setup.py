"""Puts the nightly job's program and settings on the host, and words the line that starts it."""

from __future__ import annotations

import io
import json
import os
import pwd
import re
import shlex
import zipfile
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ...drafts import write_whole
from ...errors import ToolkitError
from ...install.install import Install
from ...install.location import Location
from ...process import Json, code_root
from ...worker import CLIENT_VARIABLES
from ..context import opened
from ..logs.layouts import find_layouts
from ..logs.orphans import levels_of
from ..options import ALL_OPTIONS
from ..policy import days_to_keep
from ..survey import survey
from ..values import is_set
from . import main
from .mail import mail_settings

_DEFAULT_TIME = (2, 30)


def set_up(install: Install, request: Json) -> Json:
    hour, minute = _time_of_day(request["at"])
    if is_set(request["before"]):
        raise ToolkitError("A nightly job needs retention_days; retention_before would never move.")
    options = {name: request[name] for name in ALL_OPTIONS}
    if request["one_of_several"] and not options["rows_only"]:
        _require_sweep(install, options)
        options.update(orphans=True, one_of_several=True)
    if not request["trims"]:
        options.update(remote_logs=False, archive_dir=None, skip_fk_triggers=False)
    survey(install, {**options, "select": False})
    metrics = request["metrics_file"]
    if metrics and not (os.path.isabs(metrics) and os.access(os.path.dirname(metrics), os.W_OK)):
        raise ToolkitError(
            f"retention_nightly_metrics_file is {metrics}, which is not in a folder this user can write."
        )
    job = {
        "host": request["host"],
        "install": request["install"],
        "trims": request["trims"],
        "location": _lasting(install),
        "options": options,
        "mail": mail_settings(install.settings, request["email"]) if request["email"] else None,
        "metrics_file": metrics,
    }
    program, settings, log = _paths(request)
    wanted = {program: _zipapp(), settings: json.dumps(job, indent=1, sort_keys=True).encode()}
    stale = [path for path, content in wanted.items() if not _holds(path, content)]
    command = [install.python, str(program), str(settings)]
    if re.search(r"[\x00-\x1f\\]", "".join(command)):
        raise ToolkitError(f"A timer cannot start {command}: a path holds a backslash or a control character.")
    for path in () if request["check_mode"] else stale:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_whole(path, wanted[path])
    words = (word.replace('"', '\\"').replace("%", "%%") for word in command)
    return {
        "changed": bool(stale),
        **_timer(request),
        "days": days_to_keep(options["days"]),
        "hour": hour,
        "minute": minute,
        "command": command,
        "exec_start": " ".join(f'"{word.replace("$", "$$") if place else word}"' for place, word in enumerate(words)),
        "cron_line": f"{shlex.join(command)} >{shlex.quote(str(log))} 2>&1".replace("%", r"\%"),
    }


def take_down(location: Location, request: Json) -> Json:
    """Works even after Airflow itself is gone."""
    present = [path for path in _paths(request) if path.exists()]
    for path in () if request["check_mode"] else present:
        path.unlink()
        with suppress(OSError):
            path.parent.rmdir()
    return {"changed": bool(present), **_timer(request)}


def _timer(request: Json) -> Json:
    return {
        "name": f"airflow-retention-{_plain(request['install'])}",
        "user": pwd.getpwuid(os.geteuid()).pw_name,
        "has_systemd": os.path.isdir("/run/systemd/system"),
    }


def _plain(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.-]", lambda match: f"_{ord(match[0]):x}", name)


def _paths(request: Json) -> list[Path]:
    home = pwd.getpwuid(os.geteuid()).pw_dir
    folder = Path(request["folder"] or os.path.join(home, ".local/share/airflow_ops"))
    if not folder.is_absolute():
        raise ToolkitError(f"retention_nightly_dir must be an absolute path, not {folder}.")
    # Hosts may share a home.
    folder /= _plain(f"{request['install']}-{request['host']}")
    return [folder / "toolkit.pyz", folder / "job.json", folder / "last-run.log"]


def _holds(path: Path, content: bytes) -> bool:
    return path.exists() and path.read_bytes() == content and path.stat().st_mode & 0o777 == 0o600


def _time_of_day(value: Any) -> tuple[int, int]:
    if str(value).lower() in ("true", "yes"):
        return _DEFAULT_TIME
    # YAML reads an unquoted 23:15 as the number 1395.
    text = "{}:{:02}".format(*divmod(value, 60)) if isinstance(value, int) and value >= 60 else str(value).strip()
    match = re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)", text)
    if not match:
        raise ToolkitError(f"retention_nightly must be true, or a time of day such as '02:30'; it is {value!r}.")
    return int(match[1]), int(match[2])


def _require_sweep(install: Install, options: Json) -> None:
    with opened(install, options) as context:
        for layout in find_layouts(context):
            try:
                levels_of(layout)
            except ToolkitError as error:
                raise ToolkitError(
                    f"Timers on several hosts rely on the orphan sweep. {error} "
                    "Run cleanup.yml from a controller instead."
                ) from None


def _lasting(install: Install) -> Json:
    """Where things are, for a process that will not have this session's environment."""
    session, file, given = install.location.sources.values()
    # A setting's _cmd may name a program that is not on cron's short PATH.
    wanted = ("AIRFLOW", "PATH", *CLIENT_VARIABLES)
    needed = {name: value for name, value in session.items() if name.startswith(wanted)}
    env = {**{name: value for name, value in needed.items() if name not in file}, **given}
    return {**asdict(install.location), "home": install.home if os.path.isdir(install.home) else None, "env": env}


def _zipapp() -> bytes:
    """This very code, out of the module's payload. Fixed dates make the bytes the same every time."""
    with zipfile.ZipFile(code_root()) as payload:
        names = (name for name in payload.namelist() if name.startswith("ansible_collections/"))
        files = {name: payload.read(name) for name in names if "/modules/" not in name}
    files["__main__.py"] = f"import sys\nfrom {main.__name__} import main\nsys.exit(main())\n".encode()
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as program:
        for name in sorted(files):
            program.writestr(zipfile.ZipInfo(name), files[name])
    return content.getvalue()
