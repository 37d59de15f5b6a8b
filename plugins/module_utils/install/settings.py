"""An option's effective value and its origin, in the order that Airflow looks."""

from __future__ import annotations

import configparser
import os
import re
import shlex
import subprocess
from pathlib import Path
from typing import Iterator, Mapping, NamedTuple

from ..errors import ToolkitError
from .catalog import Catalog, Name
from .location import Location

_COMMAND_TIMEOUT = 60
_VARIABLE = re.compile(r"\$(?:(\w+)|\{([^}]*)\})", re.ASCII)


class Source(NamedTuple):
    """One place that sets an option."""

    layer: str  # "environment" or "file"
    name: Name  # the spelling used there
    form: str  # "", "_cmd" or "_secret"
    origin: str


class Setting(NamedTuple):
    value: str | None
    origin: str
    source: Source | None  # None for a default


def expand(value: str, environ: Mapping[str, str]) -> str:
    for _ in range(20):  # Airflow repeats until nothing changes, and hangs on a value that refers to itself
        expanded = os.path.expanduser(_VARIABLE.sub(lambda match: environ.get(match[1] or match[2], match[0]), value))
        if expanded == value:
            break
        value = expanded
    return value


def variable_name(section: str, key: str) -> str:
    return f"AIRFLOW__{section.replace('.', '_')}__{key}".upper()


def parse_config(text: str, path: str) -> configparser.ConfigParser:
    parser = configparser.ConfigParser()
    parser.optionxform = str  # type: ignore[assignment,method-assign]
    # The parser's own messages quote the line, which may hold a password.
    try:
        parser.read_string(text)
    except (configparser.DuplicateOptionError, configparser.DuplicateSectionError) as error:
        name = f"[{error.section}] {getattr(error, 'option', '')}".strip()
        raise ToolkitError(f"{path}, line {error.lineno}: {name} appears twice, which Airflow refuses.") from None
    except configparser.MissingSectionHeaderError as error:
        cause = "a byte-order mark" if text.startswith("\ufeff") else "text before the first [section]"
        raise ToolkitError(f"{path}, line {error.lineno}: Airflow cannot read {cause}.") from None
    except configparser.ParsingError as error:
        raise ToolkitError(f"{path}, line {error.errors[0][0]}: expected [section] or key = value.") from None
    return parser


class Settings:
    def __init__(self, location: Location, catalog: Catalog) -> None:
        self._location = location
        self._catalog = catalog
        self.environ = location.environ
        self.home = expand(self.environ["AIRFLOW_HOME"], self.environ)
        self.path = expand(self.environ.get("AIRFLOW_CONFIG") or os.path.join(self.home, "airflow.cfg"), self.environ)
        try:
            text = Path(self.path).read_text(encoding="utf-8")
        except FileNotFoundError:
            text = ""
        except UnicodeDecodeError:
            raise ToolkitError(f"{self.path} is not UTF-8, so Airflow cannot read it.") from None
        self.file = parse_config(text, self.path)

    def sources(self, section: str, key: str) -> Iterator[Source]:
        """Every place that sets the option, strongest first."""
        former = self._catalog.renamed.get((section, key))
        names = [(section, key), *([former] if former else [])]
        for name in names:
            for form in ("", "_cmd", "_secret"):
                variable = variable_name(name[0], name[1] + form)
                if variable in self.environ and self._takes(form, name):
                    given_in = [label for label, source in self._location.sources.items() if variable in source]
                    yield Source("environment", name, form, f"{variable} in {given_in[-1]}")
        for form in ("", "_cmd", "_secret"):
            for name in names:
                if self.file.has_option(name[0], name[1] + form) and self._takes(form, name):
                    yield Source("file", name, form, f"[{name[0]}] {name[1]}{form} in {self.path}")

    def get(self, section: str, key: str, default: str | None = None) -> Setting:
        """A caller that knows the default saves reading the release's catalog."""
        source = next(self.sources(section, key), None)
        if source:
            return Setting(self.read(source), source.origin, source)
        if default is None and (section, key) in self._catalog.options:
            default = self._catalog.options[section, key].default
        value = default and expand(default.replace("{AIRFLOW_HOME}", self.home), self.environ)
        return Setting(value, "default", None)

    def flag(self, section: str, key: str, default: str | None = None) -> bool:
        return (self.get(section, key, default).value or "").split("#")[0].strip().lower() in ("t", "true", "1")

    def read(self, source: Source) -> str:
        section, key = source.name[0], source.name[1] + source.form
        if source.form == "_secret":
            raise ToolkitError(f"{source.origin} needs Airflow's secrets backend.")
        try:
            in_file = source.layer == "file"
            text = self.file.get(section, key) if in_file else self.environ[variable_name(section, key)]
        except configparser.InterpolationError:
            raise ToolkitError(f"{source.origin} holds a lone %, which Airflow refuses; write it as %%.") from None
        return self._run(text, source.origin) if source.form else expand(text, self.environ)

    def _takes(self, form: str, name: Name) -> bool:
        if not form or name[1] == "sql_alchemy_conn":
            return True
        option = self._catalog.options.get(name)
        return bool(option and option.sensitive)

    def _run(self, command: str, origin: str) -> str:
        # Neither the command nor its output is quoted: both may hold the secret.
        try:
            done = subprocess.run(
                shlex.split(command) or ["false"],
                env=self.environ,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=_COMMAND_TIMEOUT,
            )
        except (OSError, ValueError, subprocess.TimeoutExpired) as error:
            raise ToolkitError(f"The command of {origin} could not run ({type(error).__name__}).") from None
        if done.returncode:
            raise ToolkitError(f"The command of {origin} ended with status {done.returncode}.")
        return done.stdout
