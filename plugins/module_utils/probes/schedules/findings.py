"""Merges the answers of the schedule check and words them. Needs no Airflow, so the controller can run it."""

from __future__ import annotations

from collections import Counter
from typing import Iterable, Sequence

from ...process import Json
from ...words import counted, some

# Worst first.
KINDS = {
    "moving_start": "Start date that moves with each parse",
    "catchup_flood": "Flood of runs on unpausing",
    "clock_change": "Run that a clock change moves or skips",
    "naive_date": "Date with no time zone",
    "utc_drift": "Schedule that drifts against the team's zone",
    "airflow3_shift": "Dates that shift on Airflow 3",
    "unchecked": "Not checked",
}
_MINUTES_A_DAY = 24 * 60
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_PEAKS = 5
_LISTED_OF_A_KIND = 10


def merge(answers: Sequence[Json]) -> Json:
    """A finding that several DAGs share, as through a helper module, is listed once with all of them in `dags`."""
    merged: dict[tuple[object, ...], Json] = {}
    for finding in (finding for answer in answers for finding in answer["findings"]):
        key = (list(KINDS).index(finding["kind"]), finding["file"], finding["line"], finding["message"])
        merged.setdefault(key, {**finding, "dags": []})["dags"] += filter(None, [finding["dag_id"]])
    findings = [merged[key] for key in sorted(merged)]
    return {
        "zone": answers[0]["zone"],
        "dags": sum(answer["dags"] for answer in answers),
        "findings": findings,
        "counts": dict(Counter(finding["kind"] for finding in findings)),
        "notes": list(dict.fromkeys(note for answer in answers for note in answer["notes"])),
        **_task_starts([firing for answer in answers for firing in answer["firings"]]),
    }


def _task_starts(firings: list[Json]) -> Json:
    """For each minute of the day, the tasks that start in it on its busiest day of the coming week."""
    week = [0] * 7 * _MINUTES_A_DAY
    for firing in firings:
        for minute in firing["minutes"]:
            week[minute] += firing["tasks"]
    day = [max(week[minute::_MINUTES_A_DAY]) for minute in range(_MINUTES_A_DAY)]
    peaks = []
    for minute in sorted(filter(day.__getitem__, range(_MINUTES_A_DAY)), key=lambda each: -day[each])[:_PEAKS]:
        days = [number for number in range(7) if week[number * _MINUTES_A_DAY + minute] == day[minute]]
        at = days[0] * _MINUTES_A_DAY + minute
        peaks.append(
            {
                "time": f"{minute // 60:02}:{minute % 60:02}",
                "days": "every day" if len(days) == 7 else ", ".join(_WEEKDAYS[number] for number in days),
                "tasks": day[minute],
                "dags": sorted(dag for firing in firings if at in firing["minutes"] for dag in firing["dags"]),
            }
        )
    return {"heat_map": [day[hour * 60 : hour * 60 + 60] for hour in range(24)], "peaks": peaks}


def failure(result: Json, fail_on: Iterable[str]) -> str | None:
    """Why the play must fail, given kinds of finding or `any`."""
    wanted = set(fail_on)
    found = [f"{count:,} {kind}" for kind, count in result["counts"].items() if wanted & {kind, "any"}]
    return f"Schedule findings that were set to fail the play: {', '.join(found)}." if found else None


def summary(result: Json) -> list[str]:
    findings = result["findings"]
    lines = [f"Checked the schedules of {counted(result['dags'], 'DAG')}: {counted(len(findings), 'finding')}."]
    for kind, count in result["counts"].items():
        listed = [finding for finding in findings if finding["kind"] == kind][:_LISTED_OF_A_KIND]
        lines += ["", f"{KINDS[kind]} ({kind}, {count:,})"]
        for finding in listed:
            dags = f" ({some(finding['dags'])})" if finding["dags"] else ""
            lines.append(f"  {finding['file']}:{finding['line']}{dags}: {finding['message']}")
        lines += [f"  ... and {count - len(listed):,} more, in the audit's report."] * (count > len(listed))
        lines += [f"  Fix: {fix}" for fix in dict.fromkeys(finding["fix"] for finding in listed)]
    if result["peaks"]:
        lines += ["", f"Busiest minutes of the coming week, in {result['zone']}"]
    for peak in result["peaks"]:
        lines.append(f"  {peak['time']} {peak['days']}: {counted(peak['tasks'], 'task')} of {some(peak['dags'])}")
    return lines + [""] * bool(result["notes"]) + list(result["notes"])
