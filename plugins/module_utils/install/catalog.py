"""What the installed release says about its own options, read from its files so that Airflow is not imported."""

from __future__ import annotations

import ast
import re
import sys
from functools import cached_property
from glob import escape, glob
from pathlib import Path
from typing import NamedTuple, Tuple

Name = Tuple[str, str]

# Where a release keeps its table of former spellings: the first of these that exists.
_PARSER_SOURCES = ("_shared/configuration/parser.py", "configuration.py")
_RENAMED_TABLE = re.compile(r"^    deprecated_options\b[^=\n]*= (\{.*?^    \})", re.MULTILINE | re.DOTALL)
# With no Airflow at hand, the former spellings that retention depends on.
_RENAMED_IN_ANY_RELEASE = {
    **{("database", key): ("core", key) for key in ("sql_alchemy_conn", "sql_alchemy_schema")},
    **{("logging", key): ("core", key) for key in ("base_log_folder", "log_filename_template")},
}


class Option(NamedTuple):
    default: str | None
    sensitive: bool
    type: str


class Catalog:
    def __init__(self) -> None:
        found = (
            Path(info)
            for distribution in ("apache_airflow_core", "apache_airflow")
            for folder in sys.path
            for info in glob(f"{escape(folder)}/{distribution}-[0-9]*-info")
        )
        info = next(found, None)
        self.release: str | None = info.stem.split("-")[1] if info else None
        self._package = info.with_name("airflow") if info else None

    @property
    def version(self) -> tuple[int, ...]:
        """The release as numbers; empty when this interpreter has no Airflow."""
        return tuple(int(number) for number in re.findall(r"\d+", self.release or "")[:3])

    @cached_property
    def renamed(self) -> dict[Name, Name]:
        """The former spelling that this release still reads, by current name."""
        if not self._package:
            return _RENAMED_IN_ANY_RELEASE
        for source in _PARSER_SOURCES:
            path = self._package / source
            table = _RENAMED_TABLE.search(path.read_text(encoding="utf-8")) if path.exists() else None
            if table:
                return {new: old[:2] for new, old in ast.literal_eval(table[1]).items()}
        return _RENAMED_IN_ANY_RELEASE

    @cached_property
    def options(self) -> dict[Name, Option]:
        """The options of Airflow itself, without those of its providers."""
        if not self._package:
            return {}
        import yaml

        text = (self._package / "config_templates" / "config.yml").read_text(encoding="utf-8")
        sections = yaml.load(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        if isinstance(sections, list):  # before 2.6
            sections = {each["name"]: {"options": {one["name"]: one for one in each["options"]}} for each in sections}
        return {
            (section, key): Option(_default(option), bool(option.get("sensitive")), option.get("type", "string"))
            for section, described in sections.items()
            for key, option in described["options"].items()
        }


def _default(option: dict[str, object]) -> str | None:
    if option.get("default") is None or option.get("version_deprecated"):
        return None
    default = str(option["default"])
    # Defaults are str.format strings, save those marked as templates.
    return default if option.get("is_template") else default.replace("{{", "{").replace("}}", "}").replace("%%", "%")
