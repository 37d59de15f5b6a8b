"""Renders report.html: one file that needs no network."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path

import jinja2

from ...module_utils.audit.kinds import CALLS
from ...module_utils.process import Json
from ...module_utils.words import counted
from ..schedule_report import fragment
from . import words
from .report import failures

_PARTS = {
    "avoidable": "Imports that parsing does not need",
    "import": "Other imports",
    "call": "Calls",
    "code": "Slow lines",
    "rest": "The rest",
}


def render_page(report: Json) -> str:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    helpers = (counted, words.duration, words.listing, words.percent, words.route, words.where, part_of, parts)
    environment.filters.update({helper.__name__: helper for helper in helpers})
    template = environment.from_string(Path(__file__).with_name("report.html.j2").read_text(encoding="utf-8"))
    return template.render(report, failures=failures(report["files"]), part_names=_PARTS, schedule_fragment=fragment)


def part_of(finding: Json) -> str:
    if finding["kind"] == "import":
        return "avoidable" if finding.get("needed") is False else "import"
    return "call" if finding["kind"] in CALLS else str(finding["kind"])


def parts(files: list[Json]) -> dict[str, float]:
    """The files' seconds by what they went on."""
    seconds: dict[str, float] = defaultdict(float)
    for file in files:
        for finding in file["findings"]:
            seconds[part_of(finding)] += finding["seconds"]
        seconds["rest"] += max(file["seconds"] - sum(finding["seconds"] for finding in file["findings"]), 0)
    return {part: seconds[part] for part in _PARTS if seconds[part] > 0}
