"""The two places on a host where settings can go."""

from __future__ import annotations

import base64
import copy
import dataclasses
import os
from typing import Mapping

from ..install.catalog import Name
from ..install.install import Install
from ..install.settings import Settings, parse_config, variable_name
from . import cfgedit, envedit
from .files import read_exactly, render

# Airflow makes these when it writes its own first airflow.cfg, which it no longer does once ours is there.
_GENERATED = {"{FERNET_KEY}": 32, "{SECRET_KEY}": 16, "{JWT_SECRET_KEY}": 64}


class ConfigFile:
    def __init__(self, install: Install, template: str | None) -> None:
        self._install, self._template = install, template or ""
        self.path = install.settings.path
        self.text = read_exactly(self.path)
        self._parsed = parse_config(_as_read(self.text), self.path)

    def label(self, name: Name) -> str:
        return f"[{name[0]}] {name[1]} = "

    def written(self, name: Name) -> str | None:
        text = self._parsed.get(*name, raw=True, fallback=None)
        # A lone % is never what is wanted, since Airflow cannot read it.
        return None if text is None or "%" in text.replace("%%", "") else text.replace("%%", "%")

    def edited(self, changes: Mapping[Name, str]) -> str:
        if self.text is not None:
            return cfgedit.with_options(self.text, changes)
        values = {**self._first_keys(), **changes}
        sections: dict[str, dict[str, str]] = {}
        for (section, key), value in values.items():
            sections.setdefault(section, {})[key] = cfgedit.escaped(value)
        text = render(self._template, sections=sections, release=self._install.catalog.release)
        parse_config(text, "The template of airflow.cfg")
        return cfgedit.with_options(text, values)

    def settings(self, text: str | None) -> Settings:
        """The install's settings, were this the file's text."""
        settings = copy.copy(self._install.settings)
        settings.file = parse_config(_as_read(text), self.path)
        return settings

    def config_text(self, text: str) -> str:
        return text

    def _first_keys(self) -> dict[Name, str]:
        return {
            name: base64.urlsafe_b64encode(os.urandom(_GENERATED[option.default])).decode()
            for name, option in self._install.catalog.options.items()
            if option.default in _GENERATED and not any(self._install.settings.sources(*name))
        }


class EnvironmentFile:
    def __init__(self, install: Install, template: str | None, path: str) -> None:
        self._install, self._template = install, template or ""
        self.path = path
        self.text = read_exactly(path)
        self._variables = envedit.variables_in(self.text or "", path)

    def label(self, name: Name) -> str:
        return f"{variable_name(*name)}="

    def written(self, name: Name) -> str | None:
        return self._variables.get(variable_name(*name))

    def edited(self, changes: Mapping[Name, str]) -> str:
        values = {variable_name(*name): value for name, value in changes.items()}
        text = self.text
        if text is None:
            variables = {name: envedit.quoted(value) for name, value in values.items()}
            text = render(self._template, variables=variables, release=self._install.catalog.release)
        return envedit.with_variables(text, self.path, values)

    def settings(self, text: str | None) -> Settings:
        """The install's settings, were this the file's text and were it loaded after airflow_env_file."""
        location = dataclasses.replace(self._install.location)
        *weaker, strongest = location.sources.items()
        location.sources = dict([*weaker, (self.path, envedit.variables_in(text or "", self.path)), strongest])
        return Settings(location, self._install.catalog)

    def config_text(self, text: str) -> str:
        return read_exactly(self._install.settings.path) or ""


def _as_read(text: str | None) -> str:
    return (text or "").replace("\r\n", "\n").replace("\r", "\n")
