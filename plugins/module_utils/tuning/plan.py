"""From a profile and the user's options to the values to set, and the account of them."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from typing import Callable

from ..errors import ToolkitError
from ..install.catalog import Name
from ..install.secrets import mask_setting
from ..process import Json
from . import auto
from .options import given_options
from .release import Release, dotted
from .site import Choice, Found, Site, same

OPTIONS: dict[str, Json] = {
    "profile": {"type": "str", "choices": ["auto", "low_cpu", "none"], "default": "none"},
    "options": {"type": "raw", "no_log": True},
    "custom_options": {"type": "raw", "no_log": True},
    "cpu_budget": {"type": "float", "default": 5},
    "workload": {
        "type": "dict",
        "options": {"files": {"type": "int", "required": True}, "cpu_seconds": {"type": "float", "required": True}},
    },
}
_LOW_CPU = {
    "min_file_process_interval": ("300", "an edit shows up within 5 minutes and a round of parsing"),
    "min_serialized_dag_update_interval": ("300", "a second edit to a DAG within 5 minutes waits for a later parse"),
    "sql_alchemy_pool_size": ("25", "each service may keep 25 database connections open"),
    "scheduler_idle_sleep_time": ("5", "a task may wait up to 5 seconds for the scheduler"),
}


@dataclass
class Plan:
    site: Site
    choices: list[Choice]
    changes: dict[Name, str]
    record: dict[str, str]

    def shown(self, name: Name, value: str | None) -> str | None:
        return shown(self.site.release, name, value)

    def report(self, find_after: Callable[[Name], Found | None]) -> Json:
        """`find_after` answers as the site will once the changes are made."""
        rows = [self._row(choice, find_after(choice.name)) for choice in self.choices]
        warnings = [
            f"{row['option']} = {row['wanted']} has no effect: Airflow uses {row['value']}, from {row['origin']}."
            for row in rows
            if row["state"] == "overridden"
        ]
        return {"settings": rows, "warnings": warnings + self._staleness(), "summary": [_line(row) for row in rows]}

    def diff(self, place: str, label: Callable[[Name], str], written: Callable[[Name], str | None]) -> Json:
        """Holds the changed options alone, since any line near them may be a secret."""
        before = after = ""
        for name, value in self.changes.items():
            old, new = self.shown(name, written(name)), self.shown(name, value)
            before += f"{label(name)}{old}\n" if old is not None else ""
            after += f"{label(name)}{new}{' (another value)' * (old == new)}\n"
        return {"before_header": place, "after_header": place, "before": before, "after": after}

    def _row(self, choice: Choice, after: Found | None) -> Json:
        name, before = choice.name, self.site.find(choice.name)
        previous, value = (found.value if found else self.site.release.default(name) for found in (before, after))
        if choice.action == "kept":
            state = "kept"
        elif choice.action == "write" and not (after and after.holds(choice.value)):
            state = "overridden"
        else:
            state = "unchanged" if same(previous, value) else "changed"
        return {
            "option": dotted(name),
            "state": state,
            "previous": self.shown(name, previous),
            "wanted": self.shown(name, choice.value),
            "value": self.shown(name, value),
            "origin": after.origin if after else "default",
            "reason": choice.reason,
            "cost": choice.cost,
        }

    def _staleness(self) -> list[str]:
        site = self.site
        interval = self.changes.get(site.release.resolve("min_file_process_interval"))
        with suppress(ToolkitError):
            if interval and float(interval) >= site.number(dotted(auto.STALE_AGE)) * 3 / 4:
                return [
                    f"An interval of {interval} s is near or past {dotted(auto.STALE_AGE)}: with a standalone "
                    "DAG processor, DAGs would be deactivated between parses. Raise that option too."
                ]
        return []


def make_plan(
    site: Site, request: Json, written: Callable[[Name], str | None], survey: Callable[[], auto.Host]
) -> Plan:
    """`written` gives an option's text in the place that is being edited. Only `auto` calls `survey`."""
    site.given = given_options(site.release, request["options"] or {}, request["custom_options"] or {})
    record = dict(site.record)
    choices: list[Choice] = []
    if request["profile"] == "low_cpu":
        choices = [
            Choice(site.release.resolve(option), value, "the low_cpu profile", cost)
            for option, (value, cost) in _LOW_CPU.items()
        ]
    elif request["profile"] == "auto":
        if not 0 < request["cpu_budget"] <= 100:
            raise ToolkitError("The CPU budget is a percentage of the host's cores: above 0, and 100 at most.")
        host = survey()
        workload = auto.settled(host.workload, record)
        record.update({f"measured.{what}": str(amount) for what, amount in workload._asdict().items()})
        choices = auto.choose(site, host._replace(workload=workload))
    choices = [choice for choice in choices if choice.name not in site.given]
    choices += [Choice(name, value, "as given") for name, value in site.given.items()]
    changes = {each.name: each.value for each in choices if each.action == "write" and written(each.name) != each.value}
    record.update({dotted(name): value for name, value in changes.items()})
    for name in site.given:  # these are the site's own from now on, and may be secret
        record.pop(dotted(name), None)
    return Plan(site, choices, changes, record)


def shown(release: Release, name: Name, value: str | None) -> str | None:
    # The profiles' numbers are no secret, even where there is no catalog to say so.
    of_profile = name in map(release.resolve, _LOW_CPU)
    return mask_setting(name[1], value, release.is_secret(name) and not of_profile)


def _line(row: Json) -> str:
    option, value = row["option"], row["value"]
    if row["state"] == "overridden":
        return f"{option} = {row['wanted']} has no effect: Airflow uses {value}, from {row['origin']}."
    if row["state"] == "kept":
        return f"{option} stays {value}, set on purpose by {row['origin']}. auto would choose {row['wanted']}."
    head = f"{option}: {row['previous'] or 'unset'} -> {value}" if row["state"] == "changed" else f"{option} is {value}"
    cost = f" Cost: {row['cost']}." if row["cost"] not in ("", "nothing") else ""
    return f"{head}. Reason: {row['reason']}.{cost}"
