"""The table of a schedule's runs, and a sentence on each thing that may surprise."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import islice
from typing import Iterator

from ..probes.schedules import clocks, pace
from ..probes.schedules.check import moving_start
from ..probes.schedules.timetables import Run, Schedule, default_timetable
from ..probes.schedules.zones import UTC, offset_at, offset_text, shown, zone_name, zone_named
from ..process import Json
from .table import table


@dataclass
class Situation:
    # From when the scheduler looks at the DAG.
    now: datetime
    unpausing: bool
    paused: bool = False
    last: Run | None = None
    manual_run: datetime | None = None
    moving: bool = False
    what_if: bool = False
    given_as_timetable: bool = False
    max_active_runs: int | None = None
    notes: list[str] = field(default_factory=list)


def explain(title: str, schedule: Schedule, situation: Situation, request: Json, release: str) -> Json:
    zone = zone_name(zone_named(request.get("timezone") or schedule.zone))
    story = _Story(schedule, situation, zone, release)
    runs = list(islice(schedule.runs(situation.now, situation.last), request["count"]))
    notes = list(situation.notes)
    if situation.moving:
        out_of_reach, effect = moving_start(schedule, situation.now)
        notes.append(f"{effect} On Airflow 3 each parse can add a DAG version. No next run is certain.")
        runs = [] if out_of_reach else runs
    elif not runs:
        notes.append(story.why_no_runs())
    owed, manual = story.backlog(schedule), story.manual_run(runs)
    if runs:
        notes += [*story.first_run(runs[0]), *story.unpausing(owed), *story.clock_changes(runs[0])]
    if manual:
        notes += story.manual(manual)
    if runs:
        notes += story.other_release(runs[0])

    catchup = "on" if schedule.catchup else "off"
    summary = [f"{title}: {schedule.summary} in {schedule.zone}, catchup {catchup}; {schedule.kind}, Airflow {release}"]
    for each in dict.fromkeys(["UTC", zone]) if runs else ():
        summary += ["", *_table(runs, each, situation.now)]
    return {
        "timetable": schedule.kind,
        "dag_timezone": schedule.zone,
        "zone": zone,
        "catchup": schedule.catchup,
        "certain": not situation.moving,
        "runs": [{**_described(run, zone), "overdue": run.due < situation.now} for run in runs],
        "runs_on_unpausing": owed._asdict(),
        "manual_run": manual and _described(manual, zone),
        "notes": notes,
        "summary": [*summary, "", *notes],
    }


def _times(run: Run, zone: str) -> Json:
    moments = {"fires": run.due, "logical_date": run.start, "interval_start": run.start, "interval_end": run.end}
    return {name: moment and shown(moment, zone_named(zone)) for name, moment in moments.items()}


def _described(run: Run, zone: str) -> Json:
    return {"utc": _times(run, "UTC"), "local": _times(run, zone)}


def _table(runs: list[Run], zone: str, now: datetime) -> list[str]:
    rows = [["#", f"Fires ({zone})", "Logical date", "Data interval", ""]]
    for number, run in enumerate(runs, 1):
        times = _times(run, zone)
        offset = "" if zone == "UTC" else " " + offset_text(offset_at(run.due, zone_named(zone)))
        interval = f"{times['interval_start']} to {times['interval_end']}" if run.start else "none"
        remark = "overdue, starts at once" if run.due < now else ""
        rows.append([str(number), times["fires"] + offset, times["logical_date"] or "none", interval, remark])
    return table(rows)


class _Story:
    def __init__(self, schedule: Schedule, situation: Situation, zone: str, release: str) -> None:
        self._schedule, self._situation, self._zone = schedule, situation, zone
        self._is_airflow_3 = not release.startswith("2.")
        # A what-if's table begins at its start date, but the question of unpausing is about today.
        from_the_start = situation.what_if and not situation.unpausing
        self._unpause = max(datetime.now(UTC), situation.now) if from_the_start else situation.now

    def _at(self, moment: datetime) -> str:
        return f"{shown(moment, zone_named(self._zone))} {self._zone}"

    def _span(self, run: Run) -> str:
        if not run.start or not run.end or run.start == run.end:
            return "an empty data interval"
        return f"{shown(run.start, zone_named(self._zone))} to {self._at(run.end)}"

    def backlog(self, schedule: Schedule) -> pace.Backlog:
        return pace.backlog(schedule, next(schedule.runs(self._unpause, self._situation.last), None), self._unpause)

    def why_no_runs(self) -> str:
        schedule = self._schedule
        if schedule.summary == "@once" and self._situation.last:
            return "It has had its one run."
        if schedule.end and (schedule.crons or schedule.delta):
            return f"No run is left before the end date, {self._at(schedule.end)}."
        return "Its timetable schedules no run; it runs only when something triggers it."

    def first_run(self, run: Run) -> Iterator[str]:
        schedule, first = self._schedule, not self._situation.last
        text = f"The {'first' if first else 'next'} run is due at {self._at(run.due)}"
        if run.start and run.start < run.due:
            text += f", when its data interval ends; its logical date is the interval's start, {self._at(run.start)}."
        else:
            text += ", which is also its logical date." if run.start else "."
        if first and schedule.start and schedule.start < run.due:
            text += f" Nothing fires at the start date itself, {self._at(schedule.start)}."
        yield text
        if schedule.delta and not schedule.catchup and first and run.due <= self._situation.now:
            yield "With an interval and no catchup, the time of day can depend on when the DAG is switched on."
        for fields in (cron.expression.split() for cron in schedule.crons):
            if len(fields) > 4 and not {"*", "?"} & {fields[2], fields[4]}:
                yield "The cron string names both a day of the month and a weekday. It fires on either."

    def unpausing(self, owed: pace.Backlog) -> Iterator[str]:
        situation = self._situation
        if not (situation.unpausing or owed.runs):
            return
        if situation.unpausing or situation.what_if:
            text = f"{'The DAG is paused. ' * situation.paused}Unpausing at {self._at(self._unpause)} starts"
        else:
            text = "The DAG is behind: the scheduler owes it"
        text += f" {owed} at once" if owed.runs else " no run at once"
        if situation.max_active_runs and owed.runs > situation.max_active_runs:
            text += f" ({situation.max_active_runs} at a time)"
        other = replace(self._schedule, catchup=not self._schedule.catchup)
        # A site's own timetable need not work with a catchup that its DAGs never use.
        otherwise = self.backlog(other) if other.crons or other.delta else owed
        contrast = f"; with catchup {'on' if other.catchup else 'off'} it would be {otherwise}"
        yield text + (contrast if otherwise != owed else "") + "."

    def clock_changes(self, run: Run) -> Iterator[str]:
        yield from (effect.text for effect in clocks.effects(self._schedule, run.due))
        drift = clocks.drift(self._schedule, run.due, self._zone)
        if drift:
            yield drift
        if self._schedule.zone[0] in "+-":
            yield f"{self._schedule.zone} is a fixed offset. Only a named zone follows daylight saving time."

    def manual_run(self, runs: list[Run]) -> Run | None:
        if runs and not runs[0].start:
            return None
        return self._schedule.manual_run(self._situation.manual_run or self._unpause)

    def manual(self, run: Run) -> Iterator[str]:
        text = f"A manual run dated {self._at(run.due)} covers {self._span(run)}."
        backfilled = next(self._schedule.between(run.due, run.due), None) if self._schedule.crons else None
        if backfilled and backfilled.start != run.start:
            text += f" A backfill of that date covers {self._span(backfilled)}."
        yield text + " One with no logical date has no data interval." * self._is_airflow_3

    def other_release(self, run: Run) -> Iterator[str]:
        schedule = self._schedule
        if not (schedule.delta or len(schedule.crons) == 1) or not run.start:
            return
        if self._situation.given_as_timetable:
            yield "The DAG names its timetable, so its dates are the same on Airflow 2 and 3."
            return
        timetable = default_timetable(
            schedule.delta or schedule.crons[0].expression, zone_named(schedule.zone), not schedule.has_intervals
        )
        if schedule.has_intervals:
            text = (
                f"By Airflow 3's defaults, the run that fires at {self._at(run.due)} has that as its logical date, "
                "an empty data interval, and no catchup unless the DAG asks."
            )
        else:
            before = replace(schedule, timetable=timetable).manual_run(run.due)
            text = (
                f"By Airflow 2's defaults, a run that fires at {self._at(run.due)} has the logical date "
                f"{self._at(before.start or run.due)} and covers {self._span(before)}, and catchup is on."
            )
        if timetable and schedule.start and not self._situation.last:
            first = next(replace(schedule, timetable=timetable).runs(self._situation.now), None)
            text += f" The first run there is due at {self._at(first.due)}." if first and first.due != run.due else ""
        yield f"{text} The setting behind this is [scheduler] create_cron_data_intervals."
