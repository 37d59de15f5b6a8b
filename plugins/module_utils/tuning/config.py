"""The job of airflow_config: plans a host's settings, has Airflow read them back, and writes them."""

from __future__ import annotations

import json
import os
from functools import partial

from ..errors import ToolkitError
from ..install.catalog import Name
from ..install.install import Install
from ..install.secrets import MASK
from ..install.settings import Settings, variable_name
from ..probes.config import read_back
from ..process import Json
from . import capacity, files
from .auto import Host
from .plan import Plan, make_plan
from .release import Release, dotted, plain
from .site import Found, Site
from .stores import ConfigFile, EnvironmentFile
from .workload import given_or_measured

_BUNDLES = ("dag_processor", "dag_bundle_config_list")


def tune_config(install: Install, request: Json) -> Json:
    install.require_airflow()
    store, release = _store(install, request), Release.installed(install.catalog)
    folder, name = os.path.split(os.path.realpath(store.path))
    record_path = os.path.join(folder, f".{name}.tuned.json")
    site = Site(release, partial(_find, store.settings(store.text)), _record(record_path))
    plan = make_plan(site, request, store.written, partial(_survey, install, request))

    text = store.edited(plan.changes) if plan.changes else store.text
    after = store.settings(text)
    report = plan.report(partial(_find, after))
    stale = [line for choice in plan.choices for line in _stale_copies(after, release, choice.name)]
    result = {
        **report,
        "changed": bool(plan.changes) or plan.record != site.record,
        "restart_due": any(row["state"] == "changed" for row in report["settings"]),
        "path": store.path,
        "release": release.number,
        "backup_file": None,
        "stale": stale,
        "warnings": report["warnings"] + stale,
        "summary": [f"Airflow {release.number}, {store.path}", *report["summary"], *stale],
    }
    if request["profile"] == "auto" and _BUNDLES in release.options and _has_other_bundles(site):
        result["warnings"].append(f"auto measured only {install.dags_dir}, not the bundles of {dotted(_BUNDLES)}.")
    if isinstance(store, EnvironmentFile) and store.path != install.location.env_file:
        result["summary"].append(f"This holds once the services load {store.path}, after any file of their own.")
    if isinstance(store, ConfigFile) and store.text is None and plan.changes:
        result["summary"].append(
            "The file is new, so it also gets the random keys that Airflow's first start would make."
        )
    if result["changed"]:
        try:
            files.require_replaceable(store.path)
        except ToolkitError as error:
            # The comparison still holds, and the status role shows it.
            return {"failed": True, "msg": str(error), "settings": report["settings"]}
    if plan.changes and text is not None:
        _verify(install, plan, after, store.config_text(text))
        if request["diff_mode"]:
            result["diff"] = plan.diff(store.path, store.label, store.written)
        if not request["check_mode"]:
            result["backup_file"] = files.replace(store.path, store.text, text, 0o600, backup=True)
    if plan.record != site.record and not request["check_mode"]:
        files.replace(record_path, files.read_exactly(record_path), json.dumps(plan.record, indent=2) + "\n", 0o644)
    return {**result, "file_mark": files.mark(store.path)}


def _store(install: Install, request: Json) -> ConfigFile | EnvironmentFile:
    path = request["env_file"]
    if path and not os.path.isabs(path):
        raise ToolkitError(f"The environment file needs an absolute path, not {path!r}.")
    if not path and not os.path.exists(install.settings.path):
        path = install.location.env_file
    if path:
        return EnvironmentFile(install, request["env_template"], path)
    return ConfigFile(install, request["config_template"])


def _record(path: str) -> dict[str, str]:
    try:
        return dict(json.loads(files.read_exactly(path) or "{}"))
    except (TypeError, ValueError):
        raise ToolkitError(f"{path} is damaged. Remove it; the values it lists then count as the site's own.") from None


def _find(settings: Settings, name: Name) -> Found | None:
    source = next(settings.sources(*plain(name)), None) if plain(name) != name else None
    source = source or next(settings.sources(*name), None)
    if not source:
        return None
    section, key = source.name[0], source.name[1] + source.form
    in_environment = source.layer == "environment"
    text = (
        settings.environ[variable_name(section, key)] if in_environment else settings.file.get(section, key, raw=True)
    )
    if not in_environment:
        text = text.replace("%%", "%")
    try:
        # A command is not run merely to report on it.
        value = text if source.form else settings.read(source)
    except ToolkitError:  # a lone %, which the new value may be about to cure
        value = MASK
    return Found(value, source.origin, in_environment, text)


def _survey(install: Install, request: Json) -> Host:
    workload = given_or_measured(install, request["workload"])
    host = Host(capacity.cores(), workload, request["cpu_budget"], None, peers=request["hosts"] or 1)
    try:
        return host._replace(connections=capacity.connection_limit(install))
    except ToolkitError as error:
        return host._replace(why_no_connections=str(error))


def _has_other_bundles(site: Site) -> bool:
    return "".join((site.value(_BUNDLES) or "").split()) != "".join((site.release.default(_BUNDLES) or "").split())


def _stale_copies(settings: Settings, release: Release, name: Name) -> list[str]:
    """Lines that seem to set the option and do not: a former place, or the wrong case."""
    used = next(settings.sources(*name), None)
    others = {each for each in release.spellings(name) if each not in release.options} | {name}
    places = [
        f"[{section}] {key} in {settings.path}"
        for section in settings.file.sections()
        for key in settings.file.options(section)
        if (section.strip().lower(), key.lower()) in others
        and (section, key) != name
        and key not in settings.file.defaults()
    ]
    places += [variable_name(*each) for each in sorted(others - {name}) if variable_name(*each) in settings.environ]
    return [
        f"{place} is a stale copy: Airflow {release.number} uses [{name[0]}] {name[1]} instead. Remove it."
        for place in places
        if not (used and used.origin.startswith(place))
    ]


def _verify(install: Install, plan: Plan, after: Settings, config_text: str) -> None:
    sources = {name: next(after.sources(*name)) for name in plan.changes}
    expected = {name: after.read(source) for name, source in sources.items() if not source.form}
    environ = dict(after.environ)
    if install.location.db_url:
        for section in ("core", "database"):
            environ.setdefault(variable_name(section, "sql_alchemy_conn"), install.location.db_url)
        expected = {name: value for name, value in expected.items() if name[1] != "sql_alchemy_conn"}
    for name, value in zip(expected, read_back(install, config_text, environ, list(expected))):
        if (value or "") != expected[name]:
            raise ToolkitError(
                f"Airflow would read {dotted(name)} as {plan.shown(name, value)!r}, "
                f"not {plan.shown(name, expected[name])!r}. Nothing was written."
            )
