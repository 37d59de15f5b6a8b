"""The options that the user gave, as text that the release can read."""

from __future__ import annotations

import json
import re
from typing import Any, Iterator, Mapping

from ..errors import ToolkitError
from ..install.catalog import Name
from .release import Release, dotted, split

_WHOLE_NUMBER = re.compile(r"-?[0-9]+")
_FORMS = {
    "integer": (_WHOLE_NUMBER, "a whole number"),
    "float": (re.compile(r"-?[0-9]*\.?[0-9]+"), "a number"),
    "boolean": (re.compile(r"true|false|t|f|1|0", re.IGNORECASE), "true or false"),
}
# Airflow starts with these below their least value, and then parses nothing or crashes.
_LEAST = {
    "parsing_processes": 1,
    "min_file_process_interval": 0,
    "scheduler_idle_sleep_time": 0,
    "processor_poll_interval": 0,
    "sql_alchemy_pool_size": 0,
}
_WORDS = {
    "dag_ignore_file_syntax": ("regexp", "glob"),
    "file_parsing_sort_mode": ("modified_time", "random_seeded_by_host", "alphabetical"),
}


def given_options(release: Release, known: Mapping[str, Any], custom: Mapping[str, Any]) -> dict[Name, str]:
    """`custom` options belong to the site's own code, so their names are taken as they are."""
    named = [(release.resolve(name), value) for name, value in flattened(known)]
    named += [(split(name), value) for name, value in flattened(custom)]
    options: dict[Name, str] = {}
    for name, value in named:
        if not re.fullmatch(r"[a-z][a-z0-9_.]*\.[a-z0-9_]+", dotted(name)):
            raise ToolkitError(f"{dotted(name)!r} is not section.key in lower-case letters, digits and _.")
        text = _checked(release, name, _as_text(name, value))
        if options.setdefault(name, text) != text:
            raise ToolkitError(f"{dotted(name)} is given twice, under different names and with different values.")
    return options


def flattened(options: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in options.items():
        if isinstance(value, dict) and "." not in str(name):
            yield from ((f"{name}.{key}", each) for key, each in value.items())
        else:
            yield str(name), value


def _as_text(name: Name, value: Any) -> str:
    if value is None:
        raise ToolkitError(f'{dotted(name)} has no value. For an empty one, write "".')
    text = json.dumps(value) if isinstance(value, (dict, list)) else str(value).strip()
    if not text.isprintable():
        raise ToolkitError(f"The value of {dotted(name)} must be one line of printable text.")
    return text


def _checked(release: Release, name: Name, text: str) -> str:
    """A value of the wrong type would only show when a service fails to start."""
    option = release.options.get(name)
    if name[1] in _WORDS and text not in _WORDS[name[1]]:
        raise ToolkitError(f"{dotted(name)} must be one of {', '.join(_WORDS[name[1]])}.")
    kind = option.type if option else "string"
    # Airflow 2 describes many numbers as strings.
    if kind == "string" and (name[1] in _LEAST or _WHOLE_NUMBER.fullmatch(release.default(name) or "")):
        kind = "float" if name[1] in ("processor_poll_interval", "scheduler_idle_sleep_time") else "integer"
    if kind not in _FORMS or (not text and not release.default(name) and name[1] not in _LEAST):
        return text
    form, wanted = _FORMS[kind]
    if not form.fullmatch(text):
        raise ToolkitError(f"{dotted(name)} must be {wanted}.")
    if name[1] in _LEAST and float(text) < _LEAST[name[1]]:
        raise ToolkitError(f"{dotted(name)} must be at least {_LEAST[name[1]]}.")
    return text
