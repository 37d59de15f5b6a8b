"""Which logical dates a backfill covers, and what happens to each. Runs where Airflow is imported."""

from __future__ import annotations

from contextlib import closing
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import groupby, islice
from typing import Iterator

from ..errors import ToolkitError
from ..install.install import Install
from ..install.location import Location
from ..probes.schedules.check import default_zone
from ..probes.schedules.history import History, PastRun
from ..probes.schedules.timetables import Run, Schedule
from ..probes.schedules.zones import DAY, UTC, shown, wall, zone_name, zone_named
from ..process import Json
from ..words import counted
from .typed import read_moment

MOST_DATES = 5000
RUNS = ("create", "rerun", "resume")
FINISHED = ("success", "failed")


@dataclass
class Step:
    """`action` is one of RUNS, or keep for a finished run that stays, or leave for one that is under way."""

    date: datetime
    run: Run
    past: PastRun | None
    action: str


def plan_backfill(facts: Json, request: Json) -> Json:
    with closing(History(Install(Location()))) as history:
        plan = _Plan(facts, request, history)
        removed, removal_notes = plan.removed()
        return {
            "zone": plan.zone,
            "source": facts["source"],
            "depends_on_past": facts["depends_on_past"],
            "runs": [
                {
                    "logical_date": step.date.isoformat(),
                    "local": shown(step.date, zone_named(plan.zone)),
                    "state": step.past and step.past.state,
                    "action": step.action,
                    "removed": removed.get(step.date),
                }
                for step in plan.steps
            ],
            "ranges": list(plan.ranges()),
            "notes": [*removal_notes, *plan.notes()],
        }


class _Plan:
    def __init__(self, facts: Json, request: Json, history: History) -> None:
        self._facts, self._history, self._reset = facts, history, request["reset"]
        self._dag_id = facts["dag_id"]
        self._schedule = schedule = Schedule.of(facts)
        if not schedule.repeats:
            raise ToolkitError(f"{self._dag_id} has no repeating schedule ({schedule.summary}) to backfill.")
        if getattr(schedule.timetable, "partitioned", False):
            raise ToolkitError(f"The runs of {self._dag_id} have partitions, not logical dates. Use Airflow's command.")
        # As on Airflow's command line, a date with no zone is in the default one, not the DAG's.
        self.zone = zone_name(zone_named(request.get("timezone") or default_zone(), "backfill_timezone"))
        self._start, self._end = (read_moment(request[end], f"backfill_{end}", self.zone) for end in ("start", "end"))
        if self._end < self._start:
            raise ToolkitError(
                f"backfill_end ({self._at(self._end)}) is before backfill_start ({self._at(self._start)})."
            )
        runs = list(islice(schedule.between(self._start, self._end), MOST_DATES + 1))
        if len(runs) > MOST_DATES:
            raise ToolkitError(f"The range holds more than {MOST_DATES:,} runs. Backfill it in parts.")
        now = datetime.now(UTC)
        self._not_due = [run for run in runs if run.due >= now]
        # Airflow 2 would make these runs, and then find none of their tasks able to start.
        ended = None if history.is_airflow_3 else schedule.end
        self._too_late = [run for run in runs if ended and run.start and run.start > ended and run.due < now]
        runs = runs[: len(runs) - len(self._not_due) - len(self._too_late)]
        earliest = min(self._start, (runs[0].start if runs else None) or self._start)
        self._past = {run.logical_date: run for run in history.runs(self._dag_id, earliest, self._end)}
        self._last = history.last_run(self._dag_id)
        self.steps = [self._step(run.start, run) for run in runs if run.start]

    def _step(self, date: datetime, run: Run) -> Step:
        past = self._past.get(date)
        if past is None:
            action = "create"
        elif past.state in FINISHED:
            action = "rerun" if self._reset in ("all", past.state) else "keep"
        else:
            # Airflow 2's scheduler never looks at a backfill's runs, so those of an interrupted one would stay.
            action = "resume" if past.run_type == "backfill" and not self._history.is_airflow_3 else "leave"
        return Step(date, run, past, action)

    def _in_force(self, date: datetime) -> bool:
        return (self._schedule.start or date) <= date <= (self._schedule.end or date)

    def _at(self, moment: datetime) -> str:
        return f"{shown(moment, zone_named(self.zone))} {self.zone}"

    def ranges(self) -> Iterator[Json]:
        """What to hand to Airflow's command, a call each."""
        running = [step for step in self.steps if step.action in RUNS]
        if running and self._history.is_airflow_3:
            stretch = [step for step in self.steps if running[0].date <= step.date <= running[-1].date]
            yield {**self._bounds(stretch), "reprocess": self._reprocess(stretch)}
        elif running:
            for stretch in self._stretches():
                bounds, reset = self._bounds(stretch), stretch[0].action == "rerun"
                if reset and bounds["last"] != stretch[-1].date.isoformat():
                    raise ToolkitError("With this timetable Airflow 2 would clear other runs than it backfills.")
                yield {**bounds, "reset": reset}

    def _stretches(self) -> Iterator[list[Step]]:
        """Airflow 2's command takes over or clears every run in its range, so a range holds only what is to run.

        A scheduler may pick up its own cleared runs first, and the command then gives up on the rest of the range.
        """
        steps = {step.date: step for step in self.steps}

        def treatment(date: datetime) -> tuple[str, bool] | None:
            step = steps.get(date)
            if not step or step.action not in RUNS:
                return None
            return step.action, bool(step.past and step.past.run_type == "backfill")

        for key, dates in groupby(sorted({*steps, *self._past}), treatment):
            if key:
                yield [steps[date] for date in dates]

    def _bounds(self, stretch: list[Step]) -> Json:
        """Ends from which the timetable gives exactly these dates. Some count by firing time, or miss the first."""
        first, last = stretch[0], stretch[-1]
        wanted = [step.date for step in stretch]
        for low, high in (
            (first.date, last.date),
            (first.date - timedelta(seconds=1), last.date),
            (first.run.due, last.run.due),
            (self._start, last.date),
        ):
            if [run.start for run in islice(self._schedule.between(low, high), len(wanted) + 1)] == wanted:
                return {"first": low.isoformat(), "last": high.isoformat()}
        raise ToolkitError(f"The timetable gives other dates when asked from {self._at(first.date)}. Start there.")

    def _reprocess(self, stretch: list[Step]) -> str:
        if self._reset != "none" or not self._facts["depends_on_past"]:
            return {"all": "completed"}.get(self._reset, str(self._reset))
        if any(step.past and step.past.state == "failed" for step in stretch):
            raise ToolkitError(
                f"{self._dag_id} depends on the past and the range holds a failed run, which Airflow 3 insists on "
                "running again. Set backfill_reset=failed."
            )
        return "failed"  # the least that Airflow 3 accepts for such a DAG

    def removed(self) -> tuple[dict[datetime, str], list[str]]:
        """Retention leaves no mark, but keeps a DAG's newest run, so it shows as missing dates before that one."""
        missing = [step.date for step in self.steps if step.action == "create"]
        if not missing:
            return {}, []
        schedule, history = self._schedule, self._history
        proved, scheduled = history.deleted_backfill_runs(self._dag_id), history.newest_scheduled(self._dag_id)
        newest = self._last.start if self._last and history.ids_are_missing(self._dag_id) else None
        verdicts = {}
        for date in missing:
            in_force = self._in_force(date)
            if date in proved or (in_force and schedule.catchup and scheduled and date < scheduled):
                verdicts[date] = "likely"
            elif in_force and newest and date < newest:
                verdicts[date] = "possible"
        wording = {
            "likely": "Retention appears to have removed {runs} in this range ({span}).",
            "possible": "Retention may have removed {runs} in this range ({span}); they may also never have run.",
        }
        notes = []
        for verdict, text in wording.items():
            dates = [date for date in verdicts if verdicts[date] == verdict]
            if dates:
                span = " to ".join(dict.fromkeys([self._at(dates[0]), self._at(dates[-1])]))
                again = " Airflow takes those dates for never run, so the backfill runs them."
                notes.append(text.format(runs=counted(len(dates), "run"), span=span) + again)
        return verdicts, notes

    def notes(self) -> Iterator[str]:
        yield from self._notes_on_the_range()
        schedule, new = self._schedule, [step for step in self.steps if step.action == "create"]
        outside = [step for step in new if not self._in_force(step.date)]
        if outside:
            yield f"Outside the DAG's own start and end dates, and run all the same: {counted(len(outside), 'run')}."
        upcoming = next(schedule.runs(datetime.now(UTC), self._last), None)
        if new and schedule.catchup and upcoming and upcoming.start and upcoming.start < self.steps[0].date:
            yield (
                "The scheduler carries on from the newest run, so it will no longer catch up on the dates from "
                f"{self._at(upcoming.start)} until this range."
            )
        if new and isinstance(schedule.delta, timedelta):
            usual = self._history.newest_scheduled(self._dag_id) or schedule.start
            behind = (usual - self._start) % schedule.delta if usual else None
            if behind:
                yield (
                    "An interval counts from backfill_start, so these dates fall between the DAG's own. To match "
                    f"them, start at {(self._start + behind).isoformat(' ')}."
                )
        resets = any(step.action == "rerun" for step in self.steps)
        if resets and self._facts["clears_other_dags"] and not self._history.is_airflow_3:
            yield "The DAG has an ExternalTaskMarker, so a reset also clears the tasks that it names in other DAGs."

    def _notes_on_the_range(self) -> Iterator[str]:
        if len(self.steps) > 1 and self.steps[-1].date == self._end:
            yield f"Both ends count: the run dated {self._at(self._end)} is included."
        local_end = wall(self._end, zone_named(self.zone))
        if not (local_end.hour or local_end.minute) and self._schedule.crons:
            rest_of_day = self._schedule.between(
                self._end + timedelta(seconds=1), self._end + DAY - timedelta(seconds=1)
            )
            later = next(rest_of_day, None)
            if later:
                yield (
                    f"The range ends at {self._at(self._end)}, so the run dated {self._at(later.start or later.due)} "
                    f"is outside it. For that whole day, end at {local_end:%Y-%m-%d}T23:59."
                )
        if self._schedule.zone != self.zone:
            yield f"The DAG is in {self._schedule.zone}. Set backfill_timezone to that to read the range there."
        if self._too_late:
            yield f"Left out as after the DAG's end date, where no task starts: {counted(len(self._too_late), 'run')}."
        if self._not_due:
            due = self._at(self._not_due[0].due)
            yield f"Left out as not due yet: {counted(len(self._not_due), 'run')}, the first of them due at {due}."
