"""How long each run, log and history row lives."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any, Iterable, NamedTuple

from ..errors import ToolkitError
from ..process import Json
from ..words import nearest
from .values import is_set, patterns, timestamp, whole_number

DEFAULT_DAYS = 30
OUTCOMES = ("success", "failed")
# The cutoff of what is kept for ever. MySQL's timestamps reach back no further.
NEVER = datetime(1970, 1, 2, tzinfo=timezone.utc)

_RULE_KEYS = ("dags", "except", "state", "days", "log_days", "keep_last")


class Cutoffs(NamedTuple):
    rows: datetime
    logs: datetime


@dataclass(frozen=True)
class Rule:
    dags: tuple[str, ...]
    exceptions: tuple[str, ...]
    state: str | None
    rows: datetime | None
    logs: datetime | None
    keep_last: int

    def covers(self, dag_id: str | None) -> bool:
        if dag_id is None:
            return not self.dags
        named = not self.dags or any(fnmatchcase(dag_id, pattern) for pattern in self.dags)
        return named and not any(fnmatchcase(dag_id, pattern) for pattern in self.exceptions)


def days_to_keep(given: Any) -> int:
    return whole_number("retention_days", DEFAULT_DAYS if given is None else given)


class Policy:
    """Where several rules match, the longest life wins, so their order cannot cost data."""

    def __init__(self, options: Json, now: datetime) -> None:
        self.now = now
        self.cutoff = self._default_cutoff(options.get("days"), options.get("before"))
        rules = options.get("rules") or []
        if not isinstance(rules, list):
            raise ToolkitError("retention_rules must be a list; on the command line, give it as JSON.")
        self.rules = [self._rule(f"retention_rules[{index}]", rule) for index, rule in enumerate(rules)]
        self.cutoffs = lru_cache(maxsize=None)(self._cutoffs)
        given = [cutoff for rule in self.rules for cutoff in (rule.rows, rule.logs) if cutoff]
        self.all_cutoffs = sorted({self.cutoff, *given} - {NEVER})

    @property
    def digest(self) -> str:
        """Equal for two policies that say the same, given the same `now`."""
        return repr((self.cutoff, sorted(map(repr, self.rules))))

    def latest_for_rows(self) -> datetime:
        return max([self.cutoff, *(rule.rows for rule in self.rules if rule.rows)])

    def for_unknown_outcome(self, dag_id: str | None) -> datetime:
        return min(self.cutoffs(dag_id, state).logs for state in OUTCOMES)

    def unmatched(self, dag_ids: Iterable[str]) -> list[str]:
        known = list(dag_ids)
        given = dict.fromkeys(pattern for rule in self.rules for pattern in (*rule.dags, *rule.exceptions))
        return [
            f"The pattern {pattern!r} in retention_rules matches no DAG.{nearest(pattern, known)}"
            for pattern in given
            if not any(fnmatchcase(dag_id, pattern) for dag_id in known)
        ]

    def _cutoffs(self, dag_id: str | None, state: str | None) -> Cutoffs:
        matching = [rule for rule in self.rules if rule.state in (None, state) and rule.covers(dag_id)]
        rows = min((rule.rows for rule in matching if rule.rows), default=self.cutoff)
        logs = min(filter(None, (rule.logs or rule.rows for rule in matching)), default=rows)
        return Cutoffs(rows, max(rows, logs))

    def _default_cutoff(self, days: Any, before: Any) -> datetime:
        if not is_set(before):
            return self._days_ago(days_to_keep(days))
        if is_set(days):
            raise ToolkitError("Set retention_days or retention_before, not both; `-e retention_days=` unsets one.")
        cutoff = timestamp("retention_before", before)
        if cutoff > self.now:
            raise ToolkitError(f"retention_before is {cutoff:%Y-%m-%d %H:%M:%S} UTC, which is in the future.")
        return max(cutoff, NEVER + timedelta(days=1))

    def _days_ago(self, days: int) -> datetime:
        return max(self.now - timedelta(days=days), NEVER + timedelta(days=1))

    def _life(self, name: str, days: Any) -> datetime:
        return NEVER if str(days).lower().replace(" ", "") == "forever" else self._days_ago(whole_number(name, days))

    def _rule(self, name: str, given: Any) -> Rule:
        if not isinstance(given, dict):
            raise ToolkitError(f"{name} must be a mapping, such as {{dags: 'etl_*', days: 7}}.")
        for key in given:
            if key not in _RULE_KEYS:
                raise ToolkitError(f"{name} has the unknown key {key!r}.{nearest(key, _RULE_KEYS)}")
        if not {"days", "log_days", "keep_last"} & set(given):
            raise ToolkitError(f"{name} needs days, log_days or keep_last.")
        if "state" in given and given["state"] not in OUTCOMES:
            raise ToolkitError(f"{name}.state must be success or failed; it is {given['state']!r}.")
        dags, exceptions = (patterns(f"{name}.{key}", given[key]) if key in given else () for key in _RULE_KEYS[:2])
        rows, logs = (self._life(f"{name}.{key}", given[key]) if key in given else None for key in _RULE_KEYS[3:5])
        if logs and logs < (rows or self.cutoff):
            raise ToolkitError(f"{name}: logs cannot outlive their rows, which are the only map to them. Raise days.")
        keep_last = whole_number(f"{name}.keep_last", given.get("keep_last", 0), most=10**7)
        return Rule(dags, exceptions, given.get("state"), rows, logs, keep_last)
