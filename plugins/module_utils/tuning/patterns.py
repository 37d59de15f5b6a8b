"""Writes ignore patterns in either syntax, and spots lines that were meant for the other."""

from __future__ import annotations

import re
from typing import Any

from ..errors import ToolkitError

# Airflow 2.0 and 2.2 put ./ before a top-level name.
_TOP = r"^(\./)?"
_GLOB_PART = re.compile(r"\*\*/|/\*\*$|\*+|\?|\[!?[^\]]+\]|\\?.")
_GLOB_AS_REGEXP = {"**/": "(.*/)?", "/**": "/.*", "?": "[^/]"}
_SIGNS_OF_GLOB = re.compile(r"^[*!]|^/.*\.py$|\*\*|(?<!\\)[\w/-]\*")
_SIGNS_OF_REGEXP = re.compile(r"^\^|\$$|\\[.dwsb]|[|()]|\.\+|\.\*(?!/?$)|[^/]\.\*$")


def exact(path: str, syntax: str) -> str:
    """Matches that file or folder, counted from the top of the DAG folder, and nothing else."""
    path = re.sub(r"^(\.?/)+|/+$", "", path)
    if syntax == "glob":
        return "/" + re.sub(r"([*?\[\]\\])", r"\\\1", path)
    return f"{_TOP}{re.escape(path)}(/|$)"


def can_be_written(pattern: str) -> bool:
    return bool(pattern) and "#" not in pattern and pattern.isprintable()


def in_syntax(entry: Any, syntax: str) -> str:
    """An entry is a line as it stands, or a mapping with `path`, or with `glob`, `regexp` or both."""
    forms = entry if isinstance(entry, dict) else {syntax: entry}
    if set(forms) not in ({"path"}, {"glob"}, {"regexp"}, {"glob", "regexp"}):
        raise ToolkitError(f"The pattern {entry!r} must be text, or have path, or glob, regexp or both.")
    if not all(isinstance(each, str) and can_be_written(each.strip()) for each in forms.values()):
        raise ToolkitError(f"The pattern {entry!r} must be one line of text with no #, which starts a comment.")
    forms = {form: text.strip() for form, text in forms.items()}
    if "path" in forms:
        return exact(forms["path"], syntax)
    if syntax in forms:
        return str(forms[syntax])
    if syntax == "glob" or forms["glob"].startswith("!"):
        raise ToolkitError(
            f"This Airflow reads {syntax} patterns, and {entry!r} cannot be put as one. Add `{syntax}:`."
        )
    return _glob_as_regexp(forms["glob"])


def doubt_about(line: str, syntax: str, valid: bool, hides_files: bool) -> str | None:
    """Why the line will not do what its author meant."""
    if line.startswith("\ufeff"):
        return "starts with a byte-order mark, which Airflow takes for a part of the pattern"
    if syntax == "regexp" and _SIGNS_OF_GLOB.search(line):
        outcome = "" if valid else ", and skips this one as invalid"
        return f"looks like a glob, but this Airflow reads regular expressions{outcome}"
    if not valid:
        return "is not a regular expression that this Airflow can read, so it is skipped"
    if syntax == "glob" and not hides_files and _SIGNS_OF_REGEXP.search(line):
        return "looks like a regular expression, but this Airflow reads globs, and it hides no Python file"
    if line != (line.strip() if syntax == "regexp" else line.lstrip()):
        return "starts or ends with white space, which Airflow takes for a part of the pattern"
    return None


def _glob_as_regexp(glob: str) -> str:
    def translated(part: str) -> str:
        if part in _GLOB_AS_REGEXP:
            return _GLOB_AS_REGEXP[part]
        if part.startswith("[") and len(part) > 1:
            return re.sub(r"^\[!", "[^/", part)
        return "[^/]*" if part.startswith("*") else re.escape(part[-1])

    start = _TOP if "/" in glob.rstrip("/") else "(^|/)"
    body = "".join(map(translated, _GLOB_PART.findall(glob.strip("/"))))
    return start + body + ("/" if glob.endswith("/") else "(/|$)")
