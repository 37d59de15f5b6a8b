"""Sets variables in the text of an environment file and leaves every other byte alone."""

from __future__ import annotations

import re
from typing import Mapping

from ..errors import ToolkitError
from ..install.envfile import entries
from .files import line_ending, terminated

_ASSIGNMENT = re.compile(r"""([^=]*=[ \t]*)('[^']*'|"(?:[^"\\]|\\[\s\S])*"|(?:[^\\\r\n]|\\[\s\S])*)""")


def quoted(value: str, before_comment: bool = False) -> str:
    """Reads the same to systemd, a shell and Docker Compose."""
    if re.fullmatch(r"[\w.,:/@%+=-]*", value) and not before_comment:
        return value
    return f"'{value}'" if "'" not in value else '"' + re.sub(r'(["\\$`])', r"\\\1", value) + '"'


def variables_in(text: str, path: str) -> dict[str, str]:
    if re.search(r"\r(?!\n)", text):
        raise ToolkitError(
            f"{path} ends lines with a lone carriage return, which a shell does not read. Save it with LF."
        )
    if text.startswith("\ufeff"):
        raise ToolkitError(f"{path} starts with a byte-order mark, which spoils its first line. Save it without one.")
    return {entry.name: entry.value for entry in entries(text, path)}


def with_variables(text: str, path: str, values: Mapping[str, str]) -> str:
    found = list(entries(text, path))
    # In a file for a shell, a variable reaches Airflow only if it is exported like the others.
    exported = any(re.match(r"\s*export\s", text[slice(*entry.span)]) for entry in found)
    last = {entry.name: entry for entry in found if entry.name in values}
    for entry in sorted(last.values(), key=lambda each: each.span, reverse=True):
        start, end = entry.span
        match = _ASSIGNMENT.match(text, start, end)
        assert match
        rest = text[match.end(2) :]
        value = quoted(values[entry.name], before_comment=rest.lstrip(" \t").startswith("#"))
        text = text[: match.start(2)] + value + rest
    for name in values:
        if name not in last:
            text = f"{terminated(text)}{'export ' * exported}{name}={quoted(values[name])}{line_ending(text)}"
    return text
