"""The schedules part of the audit's page: a heat map of task starts, and the findings."""

from __future__ import annotations

from html import escape
from typing import Iterator

from ..module_utils.probes.schedules.findings import KINDS
from ..module_utils.process import Json
from ..module_utils.words import counted, some

_CELL, _LEFT, _TOP = 15, 46, 20
_EMPTY = "#f1f3f5"
_SHADES = ("#fde3a7", "#fbb45c", "#f07c33", "#cf3f24", "#7f1416")
_OPEN_UP_TO = 8
_STYLE = """<style>
.schedules h3 { font-size: 15px; margin-bottom: 0 }
.schedules svg { max-width: 100%; height: auto; font: 11px sans-serif; fill: #495057 }
.schedules table { border-collapse: collapse; width: 100%; margin: 6px 0 14px; font-size: 14px }
.schedules th, .schedules td { text-align: left; vertical-align: top; padding: 4px 12px 4px 0;
  border-bottom: 1px solid #e9ecef; overflow-wrap: anywhere }
.schedules .findings td:nth-child(-n+2) { width: 21% }
.schedules summary { cursor: pointer; font-weight: 600; margin: 10px 0 4px }
.schedules .fix { margin: 4px 0; color: #1b5e20 }
</style>"""


def fragment(result: Json) -> str:
    """HTML with its own styles and no script, from the result of `findings.merge`."""
    totals = f"{counted(result['dags'], 'DAG')} checked, {counted(len(result['findings']), 'finding')}."
    parts = [_STYLE, f"<p>{escape(' '.join([totals, *result['notes']]))}</p>"]
    if result["peaks"]:
        parts += [
            f"<h3>Task starts by minute, in {escape(result['zone'])}</h3>",
            "<p>Each square is a minute on its busiest day of the coming week. It counts the tasks that wait for "
            "no other, in DAGs that are not paused.</p>",
            *_heat_map(result["heat_map"]),
            *_peaks(result["peaks"]),
        ]
    for kind, title in KINDS.items():
        parts += _findings(title, [finding for finding in result["findings"] if finding["kind"] == kind])
    return '<div class="schedules">' + "\n".join(parts) + "</div>"


def _heat_map(hours: list[list[int]]) -> Iterator[str]:
    most = max(map(max, hours))
    limits = sorted({-(-most * (step + 1) // len(_SHADES)) for step in range(len(_SHADES))})
    shades = list(zip(limits, _SHADES[-len(limits) :] if most > 1 else _SHADES))
    width, bottom = _LEFT + 60 * _CELL, _TOP + 24 * _CELL
    yield (
        f'<svg role="img" aria-label="Task starts by hour and minute" width="{width}" '
        f'viewBox="0 0 {width} {bottom + 30}">'
    )
    for minute in range(0, 60, 5):
        yield f'<text x="{_LEFT + minute * _CELL}" y="{_TOP - 6}">:{minute:02}</text>'
    for hour, minutes in enumerate(hours):
        top = _TOP + hour * _CELL
        yield f'<text x="4" y="{top + 11}">{hour:02}:00</text>'
        for minute, tasks in enumerate(minutes):
            shade = next(shade for limit, shade in shades if tasks <= limit) if tasks else _EMPTY
            hint = f"<title>{hour:02}:{minute:02}, {counted(tasks, 'task')}</title>" if tasks else ""
            yield _square(_LEFT + minute * _CELL, top, shade, hint)
    for number, (limit, shade) in enumerate(shades):
        left, least = _LEFT + number * 130, limits[number - 1] + 1 if number else 1
        label = (f"{least:,} to " if least < limit else "") + counted(limit, "task")
        yield _square(left, bottom + 12, shade) + f'<text x="{left + 19}" y="{bottom + 23}">{label}</text>'
    yield "</svg>"


def _square(left: int, top: int, shade: str, inside: str = "") -> str:
    return f'<rect x="{left}" y="{top}" width="{_CELL - 1}" height="{_CELL - 1}" fill="{shade}">{inside}</rect>'


def _row(*cells: object, tag: str = "td") -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"


def _peaks(peaks: list[Json]) -> Iterator[str]:
    yield "<table>" + _row("Busiest minute", "On", "Tasks", "DAGs", tag="th")
    for peak in peaks:
        yield _row(peak["time"], peak["days"], f"{peak['tasks']:,}", some(peak["dags"], 4))
    yield "</table>"


def _findings(title: str, findings: list[Json]) -> Iterator[str]:
    if not findings:
        return
    yield f"<details{' open' * (len(findings) <= _OPEN_UP_TO)}><summary>{escape(title)} ({len(findings):,})</summary>"
    for fix in dict.fromkeys(finding["fix"] for finding in findings):
        yield f'<p class="fix">Fix: {escape(fix)}</p><table class="findings">'
        for finding in findings:
            if finding["fix"] == fix:
                yield _row(f"{finding['file']}:{finding['line']}", some(finding["dags"]), finding["message"])
        yield "</table>"
    yield "</details>"
