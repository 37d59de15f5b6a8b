"""Sets options in the text of an airflow.cfg and leaves every other byte alone."""

from __future__ import annotations

import configparser
import io
from typing import Mapping, NamedTuple

from ..install.catalog import Name
from .files import line_ending, terminated


class _Layout(NamedTuple):
    headers: dict[str, int]
    # An option's own line, then the indented lines that continue its value.
    options: dict[Name, list[int]]


def escaped(value: str) -> str:
    return value.replace("%", "%%")


def with_options(text: str, values: Mapping[Name, str]) -> str:
    """The text must be one that Airflow can read."""
    for name, value in values.items():
        text = _with_option(text, name, escaped(value))
    return text


def _with_option(text: str, name: Name, value: str) -> str:
    lines, ending = io.StringIO(text, newline="").readlines(), line_ending(text)
    layout = _layout(lines)
    section, key = name
    if name in layout.options:
        first, *continued = layout.options[name]
        lines[first] = _revalued(lines[first], value)
        return "".join(line for number, line in enumerate(lines) if number not in continued)
    entry = f"{key} = {value}{ending}"
    if section not in layout.headers:
        return f"{terminated(text)}{ending if text else ''}[{section}]{ending}{entry}"
    header = layout.headers[section]
    starts = (*layout.headers.values(), *(each[0] for each in layout.options.values()))
    following = [number for number in starts if number > header]
    # A line that is indented more than ours would become a part of our value.
    indent = _indent(lines[min(following)]) if following else ""
    return terminated("".join(lines[: header + 1])) + indent + entry + "".join(lines[header + 1 :])


def _layout(lines: list[str]) -> _Layout:
    """Follows configparser, which keeps no line numbers."""
    layout = _Layout({}, {})
    section, depth = "", 0
    current: list[int] = []
    for number, line in enumerate(lines):
        content = line.strip()
        if not content or content.startswith(("#", ";")):
            continue
        if current and len(_indent(line)) > depth:
            current.append(number)
            continue
        depth = len(_indent(line))
        header = configparser.ConfigParser.SECTCRE.match(content)
        if header:
            section, current = header["header"], []
            layout.headers[section] = number
        else:
            current = layout.options[section, content.replace(":", "=").partition("=")[0].rstrip()] = [number]
    return layout


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _revalued(line: str, value: str) -> str:
    content = line.rstrip("\r\n")
    start = content.replace(":", "=").index("=") + 1
    gap = _indent(content[start:]) or " " * content[: start - 1].endswith(" ")
    return content[:start] + gap + value + line[len(content) :]
