"""Reads the files that a patch might touch, and finds which of their names other files rely on."""

from __future__ import annotations

import ast
import base64
import os
import warnings
from pathlib import Path
from typing import Iterator

from ..process import Json
from .outline import ANY_NAME, STAR, bound_name, names_in, outline, taken_from_modules


def is_foreign(directory: str) -> bool:
    """Holds none of the user's code, and may be huge."""
    known = (".git", "__pycache__", "node_modules", "site-packages")
    return os.path.basename(directory) in known or os.path.exists(os.path.join(directory, "pyvenv.cfg"))


def stem(path: str) -> str:
    """The last part of the name that the file is imported by."""
    file = Path(path)
    return file.parent.name if file.stem == "__init__" else file.stem


def read_sources(folder: str, wanted: list[str], other_folders: list[str]) -> Json:
    """Every Python file is searched for borrowed names, since a task may import one that no parse loads."""
    sources: Json = {}
    by_path = {os.path.join(folder, name): name for name in wanted}
    stems = set(map(stem, by_path))
    takes: dict[str, dict[str, set[str]]] = {}
    through_stars: dict[str, set[str]] = {}
    for path, source, tree in _python_files([folder, *other_folders]):
        takes[path] = taken_from_modules(tree, Path(path).parent.name)
        if any(STAR in names for names in takes[path].values()):
            imports = [node for node in tree.body if isinstance(node, (ast.Import, ast.ImportFrom))]
            imported = {bound_name(alias) for node in imports for alias in node.names}
            through_stars[path] = names_in(tree) - imported
        if path in by_path:
            try:
                outlined = outline(tree, source)
            except RecursionError:  # a chain of hundreds of operators; the file is left as it is
                continue
            sources[by_path[path]] = {
                **outlined,
                "source": base64.b64encode(source).decode(),
                "linked": os.path.realpath(path) != os.path.join(os.path.realpath(folder), by_path[path]),
                "takes": {module: sorted(names) for module, names in takes[path].items() if module in stems},
            }
    borrowers = _borrowers(takes, through_stars)
    for name, found in sources.items():
        path = os.path.join(folder, name)
        for each in found["imports"]:
            keys = [(stem(path), each["name"]), (stem(path), ANY_NAME)]
            keys += [(STAR, each["name"])] if (stem(path), STAR) in borrowers else []
            others = sorted({other for key in keys for other in borrowers.get(key, ())} - {path})
            if others:
                found["pinned"].setdefault(each["name"], f"{os.path.relpath(others[0], folder)} may take it from here")
    return sources


def _borrowers(
    takes: dict[str, dict[str, set[str]]], through_stars: dict[str, set[str]]
) -> dict[tuple[str, str], set[str]]:
    """Files by the module and name that they take. What may have come through `import *` is under that module."""
    relays = set(map(stem, through_stars))
    borrowers: dict[tuple[str, str], set[str]] = {}
    for path, taken in takes.items():
        keys = [(module, name) for module, names in taken.items() for name in names]
        keys += [(STAR, name) for module, name in keys if module in relays]
        for key in keys + [(STAR, name) for name in through_stars.get(path, ())]:
            borrowers.setdefault(key, set()).add(path)
    return borrowers


def _python_files(folders: list[str]) -> Iterator[tuple[str, bytes, ast.Module]]:
    warnings.simplefilter("ignore")  # about the users' escape sequences
    for folder in folders:
        for directory, children, names in os.walk(folder, followlinks=True):
            paths = {child: os.path.join(directory, child) for child in children}
            children[:] = [child for child, path in paths.items() if not is_foreign(path) and not loops(path)]
            for path in (os.path.join(directory, name) for name in names if name.endswith(".py")):
                try:
                    source = Path(path).read_bytes()
                    yield path, source, ast.parse(source)
                except (OSError, SyntaxError, ValueError, RecursionError):
                    continue  # Airflow cannot import it either


def loops(directory: str) -> bool:
    """A link to one of the folders that it is in."""
    return os.path.islink(directory) and Path(directory).resolve() in map(Path.resolve, Path(directory).parents)
