"""Digests of a serialized DAG, field by field, so that two parses can be compared without carrying any value."""

from __future__ import annotations

import ast
import hashlib
import json
import os
import re
import textwrap
from collections import defaultdict
from typing import Any

from ..process import Json

# Airflow names a DAG file's module after its path, and an object with no repr shows its address.
_ACCIDENTS = re.compile(r"unusual_prefix_[0-9a-f]{40}| at 0x[0-9a-f]+")
_FUNCTION_SOURCE = re.compile(r"\s*(@|def |async def )")


def fingerprint(dag: Json, original_folder: str, copy_root: str | None) -> dict[str, str]:
    """All tasks' values of one field share a digest. A copy's paths count as the original's."""
    fields: dict[str, Any] = {name: value for name, value in dag.items() if name != "tasks"}
    by_task: dict[str, dict[str, Any]] = defaultdict(dict)
    for entry in dag["tasks"]:
        task = entry.get("__var", entry)
        for name, value in task.items():
            by_task[f"tasks.{name}"][task["task_id"]] = value

    def digest(value: Any) -> str:
        text = _ACCIDENTS.sub("", json.dumps(_comparable(value), sort_keys=True, default=str, ensure_ascii=False))
        if copy_root:
            text = text.replace(copy_root, "")
        text = text.replace(os.path.realpath(original_folder), original_folder)
        return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:10]

    return {name: digest(value) for name, value in {**fields, **by_task}.items()}


def _comparable(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(getattr(key, "value", key)): _comparable(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_comparable(item) for item in value]
    if isinstance(value, str) and _FUNCTION_SOURCE.match(value):
        return _without_imports(value)
    return value


def _without_imports(source: str) -> str:
    """Airflow 2 serializes a callback as its source text, which shows the very import that was moved into it."""
    try:
        tree = ast.parse(textwrap.dedent(source))
    except (SyntaxError, ValueError):
        return source
    for node in ast.walk(tree):
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            node.body = [line for line in node.body if not isinstance(line, (ast.Import, ast.ImportFrom))]
    return ast.dump(tree)
