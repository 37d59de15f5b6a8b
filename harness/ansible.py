"""Runs playbooks and modules from the checkout, as an operator does."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from . import ROOT


def _run(program: str, arguments: list[Any], variables: dict[str, Any]) -> subprocess.CompletedProcess[str]:
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(variables, file, default=str)
        file.flush()
        return subprocess.run(
            [Path(sys.executable).with_name(program), "-e", f"@{file.name}", *arguments],
            cwd=ROOT,
            env={**os.environ, "ANSIBLE_NOCOLOR": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )


def playbook(name: str | Path, *arguments: Any, **variables: Any) -> subprocess.CompletedProcess[str]:
    """`name` is one of the collection's playbooks, or a path."""
    path = name if isinstance(name, Path) else ROOT / "playbooks" / f"{name}.yml"
    return _run("ansible-playbook", [path, *arguments], variables)


def module(name: str, *arguments: Any, **options: Any) -> dict[str, Any]:
    """The result of one task on this machine, with `failed` always set and all that Ansible printed in `output`."""
    with tempfile.TemporaryDirectory() as folder:
        play, saved = Path(folder, "play.json"), Path(folder, "result.json")
        task = {f"airflow_ops.toolkit.{name}": options, "register": "result", "ignore_errors": True}
        copy = {"content": "{{ result | to_json }}", "dest": str(saved)}
        tasks = [task, {"copy": copy, "check_mode": False, "diff": False, "no_log": True}]
        play.write_text(json.dumps([{"hosts": "airflow", "gather_facts": False, "tasks": tasks}], default=str))
        done = playbook(play, *arguments)
        if not saved.exists():
            raise RuntimeError(done.stdout)
        return {"failed": False, **json.loads(saved.read_text()), "output": done.stdout}
