"""A private copy of the DAG folder, with a patch applied."""

from __future__ import annotations

import os
import shutil
from contextlib import suppress
from pathlib import Path

from .sources import is_foreign, loops


def patched_copy(folder: str, root: str, patched: dict[str, bytes]) -> str:
    """Puts the copy at the folder's own path under `root`, among links to its neighbours, so that ../config works."""
    copy = Path(root + folder)
    copy.mkdir(parents=True)
    for original, mirror in zip(Path(folder).parents, copy.parents):
        with suppress(PermissionError):
            for name in set(os.listdir(original)) - set(os.listdir(mirror)):
                (mirror / name).symlink_to(original / name)
    _copy_code(Path(folder), copy)
    for name, source in patched.items():
        target = copy / name
        if target.resolve() != target:
            raise OSError(0, "Not a plain file of the DAG folder", name)
        target.write_bytes(source)
    return str(copy)


def _copy_code(folder: Path, copy: Path) -> None:
    for entry in folder.iterdir():
        target = copy / entry.name
        if not os.access(entry, os.R_OK):
            continue
        if entry.is_dir() and entry.name == "__pycache__":
            # Compiled helpers stay valid, since copies keep their times, and so cost what they cost before.
            shutil.copytree(entry, target)
        elif entry.is_dir() and not is_foreign(str(entry)) and not loops(str(entry)):
            target.mkdir()
            _copy_code(entry, target)
        elif entry.suffix in (".py", ".zip") and entry.is_file():
            shutil.copy2(entry, target)
            target.chmod(0o600)
        else:
            target.symlink_to(entry)
