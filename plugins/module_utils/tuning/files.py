"""Reads a file as it is, and replaces it in one step."""

from __future__ import annotations

import os
import shutil
import time
from typing import Any

from ..drafts import write_whole
from ..errors import ToolkitError


class ChangedMeanwhile(ToolkitError):
    pass


def read_exactly(path: str) -> str | None:
    """With its own line endings; None if there is no such file."""
    try:
        with open(path, encoding="utf-8", newline="") as file:
            return file.read()
    except FileNotFoundError:
        return None
    except UnicodeDecodeError:
        raise ToolkitError(f"{path} is not UTF-8. Save it again as UTF-8.") from None


def mark(path: str) -> str | None:
    """The same on every host that shares the file, until it is written again."""
    if not os.path.exists(path):
        return None
    found = os.stat(path)
    return f"{found.st_ino}-{found.st_mtime_ns}"


def line_ending(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def terminated(text: str) -> str:
    """The text, ready for another line to follow."""
    return text + line_ending(text) if text and not text.endswith(("\n", "\r")) else text


def render(template: str, **values: Any) -> str:
    from jinja2 import StrictUndefined
    from jinja2.sandbox import SandboxedEnvironment

    environment = SandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    return environment.from_string(template).render(values)


def require_replaceable(path: str) -> None:
    """Lets check mode fail where a real run would."""
    real = os.path.realpath(path)
    folder = os.path.dirname(real)
    if not os.path.isdir(folder):
        raise ToolkitError(f"Cannot write {path}: there is no folder {folder}.")
    cure = "Set airflow_user to its owner, or to root."
    if not os.access(folder, os.W_OK):
        raise ToolkitError(f"Cannot write {path}: this user may not write in {folder}. {cure}")
    if os.path.exists(real) and os.geteuid():
        found = os.stat(real)
        if found.st_uid != os.geteuid() or found.st_gid not in (os.getegid(), os.stat(folder).st_gid, *os.getgroups()):
            raise ToolkitError(f"Cannot replace {path} and keep its owner and group. {cure}")


def replace(path: str, before: str | None, after: str, mode: int, backup: bool = False) -> str | None:
    """Writes through a symlink. A new file gets `mode` and its folder's owner. Returns the backup's path."""
    real = os.path.realpath(path)
    present = read_exactly(real)
    if present == after:  # a host that shares the file was first
        return None
    if present != before:
        raise ChangedMeanwhile(f"{path} was changed by someone else meanwhile, so it was left alone. Run again.")
    saved = None
    if backup and before is not None:
        saved = f"{real}.{os.getpid()}.{time.strftime('%Y-%m-%d@%H:%M:%S')}~"
        _write(saved, before, real, mode)
    _write(real, after, real, mode)
    return saved


def _write(path: str, text: str, like: str, mode: int) -> None:
    def prepare(draft: str) -> None:
        exists = os.path.exists(like)
        owner = os.stat(like if exists else os.path.dirname(path))
        if exists or not os.geteuid():
            os.chown(draft, owner.st_uid, owner.st_gid)
        if exists:
            shutil.copystat(like, draft)  # ACLs and SELinux labels too
            os.utime(draft)
        else:
            os.chmod(draft, mode)

    try:
        write_whole(path, text.encode(), prepare)
    except OSError as error:
        raise ToolkitError(f"Cannot write {path}: {error.strerror}.") from None
