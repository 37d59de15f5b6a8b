"""Turns the inspector's facts into findings and firing times. Runs once, where Airflow is already imported."""

from __future__ import annotations

import os
from contextlib import closing
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Iterator

from ...errors import ToolkitError
from ...install.install import Install
from ...install.location import Location
from ...process import Json
from . import clocks, pace
from .history import History
from .timetables import Run, Schedule, has_timetables
from .zones import UTC, wall, zone_name, zone_named

LABEL = "schedules"
FLOOD_RUNS = 20

_FIXES = {
    "naive_date": "Give it a zone: pendulum.datetime(2024, 1, 1, tz='{zone}').",
    "moving_start": "Write a fixed date, and set catchup=False if the past should not run.",
    "clock_change": "Choose a time away from the small hours, or give start_date tz='UTC' if spacing matters more.",
    "interval": "Use a cron string, which follows the wall clock.",
    "utc_drift": "For a fixed local time, give start_date tz='{zone}' and write the schedule as a cron string in "
    "local time. Keep UTC if the data is cut in UTC.",
    "catchup_flood": "Before unpausing, set catchup=False or move start_date forward; backfill only what is needed.",
    "airflow3_shift": "Pass {timetable} as the schedule, or keep [scheduler] create_cron_data_intervals = True "
    "after upgrading.",
    "implicit_schedule": "State the schedule: DeltaDataIntervalTimetable(timedelta(days=1)), or None if it needs none.",
    "unchecked": "Make the file parse and its timetable serialize, then check again.",
}


def check_schedules(files: list[Json], options: Json) -> Json:
    """Takes `schedule_timezone` and `schedule_flood_runs` from the options. `findings.merge` reads the answer."""
    if not has_timetables():
        return {"zone": "UTC", "dags": 0, "findings": [], "firings": [], "notes": ["Schedules need Airflow 2.2."]}
    check = _Check(Install(Location()), options)
    dags = [facts for file in files for facts in file["inspected"].get(LABEL) or ()]
    check.read_history([facts["dag_id"] for facts in dags])
    findings = [found for facts in dags for found in check.findings(facts)]
    for file in files:
        problem = file["error"] or file["inspector_errors"].get(LABEL)
        if problem:
            place = {"dag_id": None, **(file["error_at"] or {"file": file["file"], "line": 1})}
            findings.append(_finding("unchecked", place, f"{file['file']} was not checked. {problem}"))
    firings = list(check.firings.values())
    return {"zone": check.zone, "dags": len(dags), "findings": findings, "firings": firings, "notes": check.notes}


def default_zone() -> str:
    from airflow import settings

    return zone_name(settings.TIMEZONE)


def moving_start(schedule: Schedule, now: datetime) -> tuple[bool, str]:
    """Whether a start date that follows the clock keeps the DAG from coming due, and what it does."""
    first = next(schedule.runs(now), None)
    out_of_reach = bool(first and first.due > now)
    if not out_of_reach:
        effect = "Which runs it gets depends on when the file was parsed."
    elif schedule.has_intervals:
        effect = "Its first data interval moves on before it ends, so no run comes due."
    else:
        effect = "Whether a run fires depends on when the file happens to be parsed."
    return out_of_reach, f"The start date moves with each parse. {effect}"


def _finding(kind: str, place: Json, message: str, fix: str | None = None, **blanks: str) -> Json:
    where = {name: place[name] for name in ("file", "line", "dag_id")}
    return {"kind": kind, **where, "message": message, "fix": _FIXES[fix or kind].format(**blanks)}


class _Check:
    def __init__(self, install: Install, options: Json) -> None:
        self._install = install
        self._now = datetime.now(UTC)
        self._flood = FLOOD_RUNS if options.get("schedule_flood_runs") is None else int(options["schedule_flood_runs"])
        self._default_zone = default_zone()
        self.zone = zone_name(zone_named(options.get("schedule_timezone") or self._default_zone, "schedule_timezone"))
        self._paused: dict[str, bool] = {}
        self._last: dict[str, Run | None] = {}
        self._paused_at_creation = install.settings.flag("core", "dags_are_paused_at_creation", "True")
        self._is_airflow_3 = install.catalog.version >= (3,)
        # A generated airflow.cfg holds the old default too, so only the environment shows a decision.
        self._keeps = install.settings.get("scheduler", "create_cron_data_intervals", "True").source
        self.firings: dict[object, Json] = {}
        self.notes: list[str] = []
        if self.zone == "UTC" and not options.get("schedule_timezone"):
            self.notes.append("Set schedule_timezone to the team's zone to find UTC schedules that drift against it.")

    def read_history(self, dag_ids: list[str]) -> None:
        try:
            with closing(History(self._install)) as history:
                self._paused = {dag_id: row.paused for dag_id, row in history.dags().items()}
                self._last = {dag_id: history.last_run(dag_id) for dag_id in dag_ids if dag_id in self._paused}
        except ToolkitError as error:
            cause = str(error).replace(os.devnull, "airflow.cfg")  # the probe's stand-in for a missing file
            self.notes.append(f"Every DAG is taken as new, since the database gave no answer. {cause}")

    def findings(self, facts: Json) -> Iterator[Json]:
        try:
            if "problem" in facts:
                raise ToolkitError(facts["problem"])
            yield from self._findings(facts, Schedule.of(facts))
        except Exception as error:  # a site's own timetable may raise anything
            cause = error if isinstance(error, ToolkitError) else f"{type(error).__name__}: {error}"
            yield _finding("unchecked", facts, f"The schedule was not checked. {cause}")

    def _findings(self, facts: Json, schedule: Schedule) -> Iterator[Json]:
        out_of_reach = False
        for date in facts["dates"]:
            place = {**date, "dag_id": facts["dag_id"]}
            name = date["argument"] + (f" of task {date['task']}" if date["task"] else "")
            if date["naive"]:
                message = f"{name} has no time zone, so Airflow reads it as {self._default_zone}."
                yield _finding("naive_date", place, message, zone=self.zone)
            if date["moving"]:
                out_of_reach, message = moving_start(schedule, self._now)
                versions = " On Airflow 3 each parse can add a DAG version." if self._is_airflow_3 else ""
                yield _finding("moving_start", place, message + versions)
        last = self._last.get(facts["dag_id"])
        upcoming = next(schedule.runs(self._now, last), None)
        if upcoming is None or out_of_reach:
            return
        yield from self._flood_findings(facts, schedule, upcoming)
        if schedule.end and schedule.end < self._now and upcoming.due <= self._now:
            return
        yield from self._clock_findings(facts, schedule, pace.first_after(self._now, schedule, upcoming))
        yield from self._upgrade_findings(facts, schedule)
        if not self._paused.get(facts["dag_id"]):
            self._add_firings(facts, schedule, pace.week_ahead(schedule, upcoming, self._now))

    def _flood_findings(self, facts: Json, schedule: Schedule, upcoming: Run) -> Iterator[Json]:
        at_creation = self._paused_at_creation if facts["paused_at_creation"] is None else facts["paused_at_creation"]
        if schedule.catchup and upcoming.due <= self._now and self._paused.get(facts["dag_id"], at_creation):
            owed = pace.backlog(schedule, upcoming, self._now, rough_above=self._flood)
            if owed.runs > self._flood:
                state = "It is paused" if facts["dag_id"] in self._paused else "It will be created paused"
                since = f"{upcoming.start or upcoming.due:%Y-%m-%d}"
                message = f"{state} with catchup on, so unpausing starts {owed}, back to {since}."
                yield _finding("catchup_flood", facts, message)

    def _clock_findings(self, facts: Json, schedule: Schedule, due: datetime) -> Iterator[Json]:
        harm = [effect.text for effect in clocks.effects(schedule, due) if not effect.harmless]
        if harm:
            yield _finding("clock_change", facts, " ".join(harm), "interval" if schedule.delta else None)
        drift = clocks.drift(schedule, due, self.zone)
        if drift:
            yield _finding("utc_drift", facts, drift, zone=self.zone)

    def _upgrade_findings(self, facts: Json, schedule: Schedule) -> Iterator[Json]:
        if self._is_airflow_3 or not schedule.has_intervals or facts["given_as"] == "timetable":
            return
        catchup = " Catchup also turns off there unless the DAG sets it." if schedule.catchup else ""
        if facts["given_as"] == "nothing":
            message = "No schedule is given. That means daily here, and never on Airflow 3."
            yield _finding("airflow3_shift", facts, message, "implicit_schedule")
        elif not (self._keeps and self._keeps.layer == "environment"):
            message = (
                "By Airflow 3's defaults the logical date is the firing time, one interval later than here, and "
                f"the data interval is empty, so ds and data_interval_start shift.{catchup}"
            )
            arguments = "the interval" if schedule.delta else "the cron string, timezone=..."
            yield _finding("airflow3_shift", facts, message, timetable=f"{schedule.kind}({arguments})")

    def _add_firings(self, facts: Json, schedule: Schedule, ticks: list[datetime]) -> None:
        if not ticks:
            return
        key = (*schedule.crons, ticks[0], ticks[-1], len(ticks)) if schedule.crons else tuple(ticks)
        if key not in self.firings:
            minutes = sorted({_minute_of_week(tick, self.zone) for tick in ticks})
            self.firings[key] = {"minutes": minutes, "dags": [], "tasks": 0}
        self.firings[key]["dags"].append(facts["dag_id"])
        self.firings[key]["tasks"] += facts["first_tasks"]


@lru_cache(maxsize=None)
def _minute_of_week(tick: datetime, zone: str) -> int:
    local = wall(tick, zone_named(zone))
    return timedelta(days=local.weekday(), hours=local.hour, minutes=local.minute) // timedelta(minutes=1)
