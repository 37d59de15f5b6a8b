"""Describes an install with its secrets masked."""

from __future__ import annotations

import os
import re

from ..errors import ToolkitError
from ..process import Json
from .catalog import Name
from .install import Install
from .secrets import MASK, mask_setting, mask_url


def describe_install(install: Install, request: Json) -> Json:
    return {
        "release": install.catalog.release,
        "python": install.python,
        "home": install.home,
        "config_file": install.settings.path if os.path.exists(install.settings.path) else None,
        "database": {
            "url": mask_url(str(install.database.value)),
            "origin": install.database.origin,
            "schema": install.database_schema,
        },
        "log_dir": install.log_dir,
        "dags_dir": install.dags_dir,
        "settings": {f"{section}.{key}": _setting(install, section, key) for section, key in _names(install)},
    }


def _names(install: Install) -> list[Name]:
    settings, catalog = install.settings, install.catalog
    given = {(section, key) for section in settings.file.sections() for key in settings.file.options(section)}
    variables = filter(None, (re.fullmatch(r"AIRFLOW__(\w+?)__(\w+)", name) for name in settings.environ))
    given |= {(match[1].lower(), match[2].lower()) for match in variables}
    known = set(catalog.options) | set(catalog.renamed)
    spellings = {(section, key + form) for section, key in known | set(catalog.renamed.values()) for form in _FORMS}
    return sorted(set(catalog.options) | {name for name in known if any(settings.sources(*name))} | (given - spellings))


_FORMS = ("", "_cmd", "_secret")


def _setting(install: Install, section: str, key: str) -> Json:
    source = next(install.settings.sources(section, key), None)
    if source and source.form:
        return {"value": MASK, "origin": source.origin}
    try:
        found = install.settings.get(section, key)
    except ToolkitError as error:
        return {"value": None, "origin": source.origin if source else "default", "error": str(error)}
    option = install.catalog.options.get((section, key))
    return {"value": mask_setting(key, found.value, bool(option and option.sensitive)), "origin": found.origin}
