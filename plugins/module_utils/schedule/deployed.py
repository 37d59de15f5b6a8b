"""Finds one deployed DAG, and has a question about it answered where Airflow is imported."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path
from typing import Callable, Iterator

from ..errors import ToolkitError
from ..install.install import Install
from ..probes.parse import parse_dag_files
from ..probes.schedules.check import LABEL
from ..probes.schedules.history import Registered
from ..probes.schedules.inspector import facts_of, inspect_schedules, stored_dag
from ..process import Json, name_of, named
from ..words import nearest

Question = Callable[[Json, Json], Json]


def ask_about(install: Install, known: dict[str, Registered], question: Question, request: Json, stored: bool) -> Json:
    """`question` gets the DAG's facts and the request. With `stored` they come from the database, not the file."""
    dag_id = request["dag_id"]
    seen, failed = set(known), {}
    for folder, files in _places(install, dag_id, known.get(dag_id), stored):
        options = {**request, "question": name_of(question), "stored": files == []}
        inspectors = {LABEL: inspect_schedules}
        parsed = parse_dag_files(
            install, folder, files, inspectors=inspectors, conclusions={LABEL: _answer}, options=options
        )
        answer: Json | None = parsed["concluded"][LABEL]
        # A file that was picked by its text may be one that .airflowignore hides.
        if answer and (dag_id in known or answer["parsed"] in parsed["listed"]):
            return {name: value for name, value in answer.items() if name != "parsed"}
        seen.update(other for file in parsed["files"] for other in file["dags"])
        failed.update({file["file"]: file["error"] for file in parsed["files"] if file["error"]})
        if failed and files:
            break
    hints = [nearest(dag_id, sorted(seen - {dag_id}))]
    hints += [f" {file} does not parse: {error}." for file, error in list(failed.items())[:3]]
    raise ToolkitError(f"No DAG {dag_id!r} was found in {install.dags_dir}.{''.join(hints)}")


def _places(
    install: Install, dag_id: str, row: Registered | None, stored: bool
) -> Iterator[tuple[str, list[str] | None]]:
    """Folders and their files to parse, cheapest first. No files means the database's copy, and None all of them."""
    if row and row.active and (stored or not os.path.exists(row.file)):
        with tempfile.TemporaryDirectory() as no_dags:
            yield no_dags, []
        return
    if row and os.path.exists(row.file):
        in_bundle = row.relative_file and row.file.endswith(row.relative_file)
        yield row.file[: -len(row.relative_file or "")] if in_bundle else install.dags_dir, [row.file]
    folder = Path(install.dags_dir)
    naming = [path for path in folder.rglob("*.py") if os.access(path, os.R_OK) and _names(path, dag_id)]
    if naming:
        yield install.dags_dir, [str(path.relative_to(folder)) for path in naming]
    yield install.dags_dir, None


def _names(path: Path, dag_id: str) -> bool:
    return path.is_file() and dag_id.encode() in path.read_bytes()


def _answer(files: list[Json], options: Json) -> Json | None:
    found = [(file["file"], facts) for file in files for facts in file["inspected"].get(LABEL) or ()]
    if options["stored"]:
        found = [("", facts) for facts in facts_of(stored_dag(options["dag_id"]), os.devnull)]
    for file, facts in found:
        if facts["dag_id"] == options["dag_id"]:
            if "problem" in facts:
                raise ToolkitError(f"Airflow cannot read the schedule of {facts['dag_id']}. {facts['problem']}")
            return {**named(options["question"])(facts, options), "parsed": file}
    return None
