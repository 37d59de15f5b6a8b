"""Writes the report's three files."""

from __future__ import annotations

import json
from pathlib import Path

from ...module_utils.drafts import write_whole
from ...module_utils.process import Json
from .page import render_page

PATCH = "lazy-imports.patch"


def write_reports(folder: Path, report: Json, patch: bytes) -> list[str]:
    """Only their owner can read them, since the patch quotes source code. An old patch never outlives its report."""
    folder.mkdir(parents=True, exist_ok=True)
    contents = {
        "report.json": json.dumps(report, indent=1).encode(),
        "report.html": render_page(report).encode(errors="replace"),
        PATCH: patch,
    }
    for name, content in contents.items():
        write_whole(folder / name, content)
    return [str(folder / name) for name in contents]
