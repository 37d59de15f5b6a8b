"""Writes a file so that no reader, and no crash, meets half of it."""

from __future__ import annotations

import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Callable


def write_whole(path: str | Path, content: bytes, prepare: Callable[[str], None] | None = None) -> None:
    """Only this user can read the file, unless `prepare` gives the draft another owner or mode."""
    folder, name = os.path.split(path)
    descriptor, draft = tempfile.mkstemp(prefix=f"{name}.", suffix=".partial", dir=folder)
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        if prepare:
            prepare(draft)
        os.replace(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)
