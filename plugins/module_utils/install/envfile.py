"""Reads a file of NAME=value lines, as systemd, a shell and Docker Compose all would."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Iterator, NamedTuple

from ..errors import ToolkitError

_ENTRY = re.compile(
    r"""[ \t]*(?:
        (?:[#;].*)?
      | (?:export[ \t]+)?(?P<name>[A-Za-z_]\w*)[ \t]*=[ \t]*(?:
            '(?P<single>[^']*)'[ \t]*(?:\#.*)?
          | "(?P<double>(?:[^"\\]|\\[\s\S])*)"[ \t]*(?:\#.*)?
          | (?P<bare>(?!["' \t])(?:[^\\\n]|\\[\s\S])*)
        )
    )(?:\r?\n|\Z)""",
    re.VERBOSE,
)


class Entry(NamedTuple):
    name: str
    value: str
    span: tuple[int, int]


def entries(text: str, path: str) -> Iterator[Entry]:
    position = 0
    while position < len(text):
        match = _ENTRY.match(text, position)
        doubt = _doubt(match)
        if not match or doubt:
            line = text.count("\n", 0, position) + 1
            raise ToolkitError(f"{path}, line {line}: {doubt}.")
        if match["name"]:
            yield Entry(match["name"], _value(match), match.span())
        position = match.end()


def read_env_file(path: str) -> dict[str, str]:
    text = Path(path).read_text(encoding="utf-8-sig", errors="surrogateescape")
    return {entry.name: entry.value for entry in entries(text, path)}


def _value(match: re.Match[str]) -> str:
    if match["single"] is not None:
        return match["single"]
    if match["double"] is not None:
        return re.sub(r'\\(?:\n|(["\\$`]))', r"\1", match["double"])
    return re.sub(r"\\(?:\n|(.))", r"\1", match["bare"].strip())


def _doubt(match: re.Match[str] | None) -> str | None:
    if not match:
        return "expected NAME=value in UTF-8, with any quotes closed"
    name = match["name"] or ""
    if name.startswith("AIRFLOW") and re.search(r"\s#", match["bare"] or ""):
        return f"a shell takes the # after {name} for a comment and systemd does not; quote the value"
    if name.startswith("AIRFLOW") and re.search(r"(?<!\\)(\$\(|`)", match["bare"] or match["double"] or ""):
        return f"{name} runs a command, which only a shell would do; give the value, or use {name}_CMD"
    return None
