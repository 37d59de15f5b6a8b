"""Times the product as an operator runs it."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from harness import ROOT


class Figure(NamedTuple):
    work: str
    beside: str
    ours: float  # seconds
    theirs: float
    target: float | None = None

    def __str__(self) -> str:
        target = f"{self.target:g}" if self.target else ""
        ratio = self.theirs / self.ours
        return f"| {self.work} | {self.beside} | {self.ours:.1f} s | {self.theirs:,.1f} s | {ratio:,.1f} | {target} |"


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def playbook(name: str | Path, *arguments: str, from_first_task: bool = False, **variables: Any) -> float:
    """The whole command, Ansible's start included."""
    path = name if isinstance(name, Path) else ROOT / "playbooks" / f"{name}.yml"
    command: list[Any] = [Path(sys.executable).with_name("ansible-playbook"), path, *arguments]
    command += ["-e", json.dumps(variables, default=str)]
    started, lines = time.perf_counter(), []
    process = subprocess.Popen(
        command,
        cwd=ROOT,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env={**os.environ, "PYTHONUNBUFFERED": "1"},
    )
    for line in process.stdout or ():
        lines.append(line)
        if from_first_task and line.startswith("PLAY ["):
            started = time.perf_counter()
        if from_first_task and line.startswith("PLAY RECAP"):
            ended = time.perf_counter()
    if process.wait():
        raise RuntimeError("".join(lines))
    return (ended if from_first_task else time.perf_counter()) - started


def module(name: str, variables: dict[str, Any], **options: Any) -> float:
    """One task: packing and starting the module count, Ansible's own start does not."""
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump([{"hosts": "airflow", "gather_facts": False, "tasks": [{name: options}]}], file, default=str)
        file.flush()
        return playbook(Path(file.name), from_first_task=True, **variables)
