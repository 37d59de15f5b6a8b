"""An .airflowignore as the user's own lines around one managed block."""

from __future__ import annotations

import re
from typing import Iterator, Sequence

from ..errors import ToolkitError
from .files import line_ending, render, terminated

_BEGIN, _END = "# BEGIN airflow_ops.toolkit", "# END airflow_ops.toolkit"
_NO_DAG = "  # defines no DAG"
_PLAIN_TEMPLATE = "{% for line in patterns + files %}{{ line }}\n{% endfor %}"


def patterns_in(text: str) -> Iterator[tuple[int, str]]:
    """Line numbers and patterns, as Airflow cuts them out."""
    for number, line in enumerate(re.split(r"\r\n|\r|\n", text), 1):
        pattern = re.sub(r"\s*#.*", "", line)
        if pattern:
            yield number, pattern


class IgnoreFile:
    def __init__(self, text: str, path: str, template: str | None) -> None:
        self._template, self._ending = template or _PLAIN_TEMPLATE, line_ending(text)
        markers = list(re.finditer(f"(?<![^\r\n\ufeff])({_BEGIN}|{_END})[ \t]*(\r\n|\r|\n|$)", text))
        if [marker[1] for marker in markers] not in ([], [_BEGIN, _END]):
            raise ToolkitError(f"{path} must have the line '{_BEGIN}' once and '{_END}' once after it, or neither.")
        start, end = (markers[0].start(), markers[1].end()) if markers else (len(text), len(text))
        self._head, self._tail = text[:start], text[end:]
        lines = (line.rstrip() for line in text[start:end].splitlines())
        self.applied_proposals = {line[: -len(_NO_DAG)] for line in lines if line.endswith(_NO_DAG)}

    def with_block(self, patterns: Sequence[str], proposals: Sequence[str] = ()) -> str:
        if not patterns and not proposals:
            return self._head + self._tail
        body = render(self._template, patterns=list(patterns), files=[line + _NO_DAG for line in proposals])
        block = f"{_BEGIN}\n{terminated(body)}{_END}\n".replace("\n", self._ending)
        head = self._head if self._head == "\ufeff" else terminated(self._head)
        return head + block + self._tail
