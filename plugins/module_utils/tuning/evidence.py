"""Signs that a file defines a DAG, for when running it is not an option or not the whole story."""

from __future__ import annotations

import ast
import os
import re
from contextlib import closing, suppress
from pathlib import Path
from typing import Iterator

from ..errors import ToolkitError
from ..install.install import Install
from ..probes.schedules.history import History

_BUILDER = re.compile(r"(?<![a-z])dags?(?![a-z])|Dags?(?![a-z])|DAG|^globals$")


def builds_dags(path: str, loops_count: bool = False) -> bool:
    """Whether the source calls something named like a DAG factory on import.

    With `loops_count`, so may any call in a loop: it could be over a list that happens to be empty today.
    """
    try:
        tree = ast.parse(Path(path).read_bytes())
    except (OSError, SyntaxError, ValueError, RecursionError):
        return path.endswith(".zip")
    decorated = {
        node.name
        for node in tree.body
        if isinstance(node, ast.FunctionDef) and any(_name(each) == "dag" for each in node.decorator_list)
    }
    for node in _run_on_import(tree):
        if isinstance(node, ast.Call) and (_name(node) in decorated or _BUILDER.search(_name(node))):
            return True
        in_loop = loops_count and isinstance(node, (ast.For, ast.While))
        if in_loop and any(isinstance(each, ast.Call) for part in node.body for each in ast.walk(part)):  # type: ignore[attr-defined]
            return True
    return False


def passes_safe_mode(path: str) -> bool:
    with suppress(OSError):
        content = Path(path).read_bytes().lower()
        return path.endswith(".zip") or (b"airflow" in content and b"dag" in content)
    return False


def recorded_dags(install: Install) -> dict[str, set[str]]:
    """The live DAGs by file, as the metadata database has them; nothing if it cannot be asked."""
    found: dict[str, set[str]] = {}
    with suppress(ToolkitError), closing(History(install)) as history:
        for dag_id, row in history.dags().items():
            if row.active and row.file:
                found.setdefault(os.path.realpath(re.sub(r"(?<=\.zip)/.*", "", row.file)), set()).add(dag_id)
    return found


def _run_on_import(parent: ast.AST) -> Iterator[ast.AST]:
    for node in ast.iter_child_nodes(parent):
        as_script = isinstance(node, ast.If) and "'__main__'" in ast.dump(node.test)
        if not as_script and not isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)):
            yield node
            yield from _run_on_import(node)


def _name(node: ast.AST) -> str:
    callee = node.func if isinstance(node, ast.Call) else node
    return str(getattr(callee, "id", None) or getattr(callee, "attr", ""))
