"""Catches retention variables that would delete more than was meant: misspelt ones, and ones meant for one run."""

from __future__ import annotations

import difflib
from functools import lru_cache
from pathlib import Path
from typing import Collection, Iterable

import yaml

from ..module_utils.words import nearest

_DEFAULTS = Path(__file__).parents[2] / "roles" / "retention" / "defaults" / "main.yml"
_NOT_POLICY = ("retention_nightly", "retention_foreign_variables", "retention_restore_dags")


@lru_cache(maxsize=None)
def _known() -> frozenset[str]:
    return frozenset([*yaml.safe_load(_DEFAULTS.read_text(encoding="utf-8")), "retention_report"])


def misspelt(names: Iterable[str], foreign: Iterable[str]) -> str | None:
    for name in sorted(set(names) - _known() - set(foreign)):
        first_word = name.lower().partition("_")[0]
        is_close = difflib.get_close_matches(first_word, ["retention"], cutoff=0.75) and nearest(name.lower(), _known())
        if name.lower().startswith("retention_") or is_close:
            return (
                f"{name} is not a variable of the retention role.{nearest(name.lower(), _known())} "
                "If it belongs to something else, list it in retention_foreign_variables."
            )
    return None


def for_one_run(extra_vars: Collection[str]) -> list[str]:
    """The values given with -e that must not become the nightly job's, since the job was not asked for with them."""
    if "retention_nightly" in extra_vars:
        return []
    return sorted(name for name in _known().intersection(extra_vars) if not name.startswith(_NOT_POLICY))
