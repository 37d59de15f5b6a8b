"""Asks Airflow's own matcher what an .airflowignore would hide, on a skeleton of the DAG folder."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import Collection, Sequence

from ..install.catalog import Catalog
from ..install.install import Install
from ..process import Json, call
from .config import import_configuration

IGNORE_FILE = ".airflowignore"


def hidden_by(install: Install, files: Collection[str], trials: Sequence[tuple[str, str]]) -> list[set[str] | None]:
    """For each (text, syntax) of the top ignore file, the files that it hides; None if it crashes Airflow.

    Any nested ignore file among `files` counts with its real content.
    """
    with tempfile.TemporaryDirectory(prefix="airflow-ignore-") as scratch:
        request = {"folder": install.dags_dir, "scratch": scratch, "files": sorted(files), "trials": trials}
        environ = {name: value for name, value in install.location.environ.items() if not name.startswith("AIRFLOW")}
        environ.update(AIRFLOW_HOME=scratch, AIRFLOW_CONFIG=os.devnull)
        answers = call(install.python, _match, request, environ)["hidden"]
    return [None if hidden is None else set(hidden) for hidden in answers]


def _match(request: Json) -> Json:
    import_configuration(request["scratch"])
    try:
        from airflow._shared.module_loading import find_path_from_directory
    except ImportError:
        from airflow.utils.file import find_path_from_directory

    root = Path(request["scratch"], "dags").resolve()
    root.mkdir()
    paths = {}
    for file in request["files"]:
        path = root / file
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.name == IGNORE_FILE:
            shutil.copyfile(Path(request["folder"], file), path)
        else:
            path.touch()
            paths[str(path)] = file
    has_syntaxes = Catalog().version >= (2, 3)

    def hidden(text: str, syntax: str) -> list[str] | None:
        (root / IGNORE_FILE).write_bytes(text.encode())
        try:
            visible = set(find_path_from_directory(str(root), IGNORE_FILE, *[syntax] * has_syntaxes))
        except (re.error, ValueError):
            return None
        return [file for path, file in paths.items() if path not in visible]

    return {"hidden": [hidden(*trial) for trial in request["trials"]]}
