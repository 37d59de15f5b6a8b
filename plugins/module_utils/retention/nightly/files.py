"""Replaces a file so that no reader sees half of it."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path


def write_whole(path: Path, content: bytes, mode: int) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as private:
        draft = Path(private, "draft")
        draft.write_bytes(content)
        draft.chmod(mode)
        os.replace(draft, path)
