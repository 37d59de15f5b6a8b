"""What the installed Airflow's matcher makes of an ignore file, as a whole and line by line."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Collection

from ..errors import ToolkitError
from ..install.install import Install
from ..probes.ignore import IGNORE_FILE, hidden_by
from ..process import Json
from .ignorefile import patterns_in
from .patterns import doubt_about


@dataclass
class Verdict:
    syntax: str
    hidden: set[str]
    # What each pattern hides on its own.
    by_pattern: dict[str, set[str]]
    flagged: list[Json]

    def patterns_hiding(self, file: str) -> list[str]:
        return [pattern for pattern, hidden in self.by_pattern.items() if file in hidden]


def source_files(folder: str) -> set[str]:
    """Python, zip and nested ignore files, hidden or not. Follows links, as Airflow does."""
    found = set()
    for root, folders, names in os.walk(folder, followlinks=True):
        above = {os.path.realpath(os.path.join(root, name)) for name in folders}
        looping = {real for real in above if (os.path.realpath(root) + os.sep).startswith(real + os.sep)}
        folders[:] = [
            name for name in folders if name != ".git" and os.path.realpath(os.path.join(root, name)) not in looping
        ]
        wanted = (name for name in names if name.endswith((".py", ".zip")) or name == IGNORE_FILE)
        paths = (os.path.join(root, name) for name in wanted)
        found |= {os.path.relpath(path, folder) for path in paths if os.path.isfile(path)}
    return found - {IGNORE_FILE}


def judge(
    install: Install, files: Collection[str], text: str, syntax: str, present: tuple[str, str]
) -> tuple[Verdict, set[str] | None]:
    """The verdict on the text, and what the `present` text and syntax hide (None if they crash Airflow)."""
    numbered = list(patterns_in(text))
    patterns = list(dict.fromkeys(pattern for _, pattern in numbered))
    # Airflow skips an invalid expression silently. Widened to match anything, a valid one hides this file.
    witness = "any file.py"
    widened = [f"{pattern}|.*" for pattern in patterns] if syntax == "regexp" else []
    trials = [present, *((each, syntax) for each in (text, "", *patterns, *widened))]
    now, hidden, by_nested_files, *answers = hidden_by(install, {*files, witness}, trials)
    if by_nested_files is None:
        raise ToolkitError(f"A nested {IGNORE_FILE} under {install.dags_dir} makes Airflow fail to list its DAGs.")
    alone = dict(zip(patterns, answers))
    skipped = {pattern for pattern, found in zip(patterns, answers[len(patterns) :]) if witness not in (found or ())}
    if hidden is None:
        culprits = ", ".join(repr(pattern) for pattern in patterns if alone[pattern] is None)
        raise ToolkitError(
            f"Airflow {install.catalog.release} would fail to list any DAG: {culprits} is not a valid {syntax} pattern."
        )
    by_pattern = {pattern: (found or set()) - by_nested_files - {witness} for pattern, found in alone.items()}
    doubts = (
        (number, pattern, doubt_about(pattern, syntax, pattern not in skipped, bool(by_pattern[pattern])))
        for number, pattern in numbered
    )
    flagged = [{"line": number, "pattern": pattern, "problem": doubt} for number, pattern, doubt in doubts if doubt]
    return Verdict(syntax, hidden - {witness}, by_pattern, flagged), now and now - {witness}
