"""Where a release reads an option, whichever release's name the user knows it by."""

from __future__ import annotations

import configparser
import difflib
import re
import runpy
import sys
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import ToolkitError
from ..install.catalog import Catalog, Name, Option

# Each option's spellings, by the release that first reads them. Airflow 3 has forgotten most of the former ones.
_HISTORIES: list[dict[tuple[int, ...], str]] = [
    *(
        {(): f"scheduler.{key}", (3,): f"dag_processor.{key}"}
        for key in (
            "min_file_process_interval",
            "file_parsing_sort_mode",
            "max_callbacks_per_loop",
            "parsing_pre_import_modules",
            "print_stats_interval",
            "stale_dag_threshold",
        )
    ),
    *(
        {(): f"core.sql_alchemy_{key}", (2, 3): f"database.sql_alchemy_{key}"}
        for key in ("pool_size", "max_overflow", "pool_enabled", "pool_recycle", "pool_pre_ping")
    ),
    {(): "core.min_serialized_dag_update_interval"},
    {(): "core.dag_file_processor_timeout", (3,): "dag_processor.dag_file_processor_timeout"},
    {(): "core.dag_concurrency", (2, 2): "core.max_active_tasks_per_dag"},
    {(): "scheduler.max_threads", (2,): "scheduler.parsing_processes", (3,): "dag_processor.parsing_processes"},
    {(): "scheduler.processor_poll_interval", (2, 2): "scheduler.scheduler_idle_sleep_time"},
    {(): "scheduler.dag_dir_list_interval", (3,): "dag_processor.refresh_interval"},
    {(): "scheduler.deactivate_stale_dags_interval", (2, 5): "scheduler.parsing_cleanup_interval"},
    {(): "scheduler.local_task_job_heartbeat_sec", (3,): "scheduler.task_instance_heartbeat_sec"},
    {(): "scheduler.scheduler_zombie_task_threshold", (3,): "scheduler.task_instance_heartbeat_timeout"},
    {(): "scheduler.zombie_detection_interval", (3,): "scheduler.task_instance_heartbeat_timeout_detection_interval"},
    {(): "scheduler.child_process_log_directory", (3,): "logging.dag_processor_child_process_log_directory"},
    {(): "triggerer.default_capacity", (3,): "triggerer.capacity"},
    *(
        {(): f"webserver.web_server_{key}", (3,): f"api.{key}"}
        for key in ("host", "port", "worker_timeout", "ssl_cert", "ssl_key")
    ),
]
# Many more options moved between these sections and kept their key.
_MOVES = [("core", "database"), ("core", "logging"), ("webserver", "api"), ("webserver", "fab")]


def split(dotted: str) -> Name:
    section, _, key = dotted.rpartition(".")
    return section, key


def dotted(name: Name) -> str:
    return ".".join(name)


def plain(name: Name) -> Name:
    """The option that a `_cmd` or `_secret` key stands for."""
    return name[0], re.sub(r"_(cmd|secret)$", "", name[1])


@dataclass
class Release:
    """With no options, as on MWAA with no local Airflow, names are placed by version number and go unchecked."""

    number: str
    options: dict[Name, Option] = field(default_factory=dict)
    renamed: dict[Name, Name] = field(default_factory=dict)

    @classmethod
    def installed(cls, catalog: Catalog) -> Release:
        return cls(str(catalog.release), {**_provider_options(), **catalog.options}, catalog.renamed)

    @property
    def version(self) -> tuple[int, ...]:
        return tuple(int(part) for part in re.findall(r"\d+", self.number)[:3])

    def spellings(self, name: Name) -> set[Name]:
        """The option's names in all releases."""
        families = [set(map(split, history.values())) for history in _HISTORIES]
        families += [{new, old} for new, old in self.renamed.items()]
        families += [{(section, name[1]) for section in sections} for sections in _MOVES]
        return {name}.union(*(family for family in families if name in family))

    def default(self, name: Name) -> str | None:
        return self.options[name].default if name in self.options else None

    def is_secret(self, name: Name) -> bool:
        return name not in self.options or self.options[name].sensitive

    def resolve(self, given: str) -> Name:
        """`given` is `section.key`, or a key that only one section has."""
        name = split(given.strip().lower())
        if not self.options:
            return self._by_version(name)
        found = self._known_spellings(name)
        if not found and plain(name) != name:
            form = name[1][len(plain(name)[1]) :]
            found = {(one[0], one[1] + form) for one in self._known_spellings(plain(name)) if self.is_secret(one)}
        if len(found) > 1:
            raise ToolkitError(f"{given} could be {' or '.join(sorted(map(dotted, found)))}. Name the section.")
        if not found:
            nearest = max(self.options, key=lambda known: _likeness(name, known))
            raise ToolkitError(f"Airflow {self.number} has no option {given}. The nearest is {dotted(nearest)}.")
        return found.pop()

    def _known_spellings(self, name: Name) -> set[Name]:
        if name in self.options:
            return {name}
        former = [*self.renamed.values(), *(split(each) for history in _HISTORIES for each in history.values())]
        meant = [name] if name[0] else [each for each in (*self.options, *former) if each[1] == name[1]]
        return {spelling for each in meant for spelling in self.spellings(each) if spelling in self.options}

    def _by_version(self, name: Name) -> Name:
        for history in _HISTORIES:
            if any(name in (split(each), ("", split(each)[1])) for each in history.values()):
                return split(history[max(since for since in history if since <= self.version)])
        if not name[0]:
            raise ToolkitError(f"With no Airflow {self.number} to ask, name the section too: section.{name[1]}.")
        return name


def _likeness(name: Name, known: Name) -> tuple[float, float]:
    section, key = (difflib.SequenceMatcher(None, ours, theirs).ratio() for ours, theirs in zip(name, known))
    return key, section


def _provider_options() -> dict[Name, Option]:
    """Each provider describes its options in a file of plain data, which runs without importing Airflow."""
    options = {}
    for package in (Path(folder, "airflow") for folder in sys.path):
        fallbacks = configparser.RawConfigParser()
        fallbacks.read(package / "config_templates" / "provider_config_fallback_defaults.cfg", encoding="utf-8")
        for section in fallbacks.sections():
            options.update({(section, key): Option(value, False, "string") for key, value in fallbacks.items(section)})
        for path in (
            each for depth in ("*", "*/*") for each in package.glob(f"providers/{depth}/get_provider_info.py")
        ):
            for section, about in runpy.run_path(str(path))["get_provider_info"]().get("config", {}).items():
                for key, option in about["options"].items():
                    options[section, key] = Option(option["default"], bool(option.get("sensitive")), option["type"])
    return options
