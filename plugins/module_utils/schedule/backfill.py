"""The job of airflow_backfill: plan, start Airflow's command, then follow the runs slice by slice."""

from __future__ import annotations

import re
import shlex
import time
from collections import Counter
from contextlib import closing
from datetime import datetime

from ..errors import ToolkitError
from ..install.install import Install
from ..probes.runner import ask
from ..probes.schedules.history import History
from ..process import Json
from ..words import counted
from . import backfill_command
from .backfill_plan import FINISHED, RUNS, plan_backfill
from .deployed import ask_about
from .table import table

_SLICE_SECONDS = 10
# Airflow 3's scheduler closes finished backfills every 30 seconds.
_CLOSING_SECONDS = 90
_RESETS = {"true": "all", "yes": "all", "all": "all", "failed": "failed", "false": "none", "no": "none"}
_PLANNED = {
    "create": "runs",
    "rerun": "runs again",
    "resume": "is taken up again",
    "keep": "stays; runs again under backfill_reset",
    "leave": "is under way, and left alone",
}


def backfill(install: Install, request: Json) -> Json:
    install.require_airflow(since=(2, 2))
    request = {**request, "dag_id": request["dag_id"].strip()}
    if not re.fullmatch(r"[\w.-]+", request["dag_id"]):
        raise ToolkitError(f"backfill_dag_id must be the id of one DAG, not {request['dag_id']!r}.")
    with closing(History(install)) as history:
        job = _Backfill(install, history, request)
        if request.get("resume"):
            return job.follow(request["resume"])
        plan = job.plan()
        refusal = job.refusal(plan) if plan["commands"] else None
        if request["check_mode"] or not plan["commands"]:
            return job.report(plan, refusal)
        if refusal:
            return {**job.report(plan, refusal), "failed": True, "msg": refusal}
        job.start(plan)
        return job.follow(plan)


class _Backfill:
    def __init__(self, install: Install, history: History, request: Json) -> None:
        self._install, self._history, self._request = install, history, request
        self._dag_id = request["dag_id"]
        self._log = backfill_command.log_of(install, self._dag_id)

    def plan(self) -> Json:
        reset = _RESETS.get(str(self._request["reset"]).strip().lower())
        if not reset:
            raise ToolkitError(f"backfill_reset must be true, false or failed, not {self._request['reset']!r}.")
        known, stored = self._history.dags(), self._history.is_airflow_3
        # Each release's command reads its own copy: the file on Airflow 2, the database on 3.
        plan = ask_about(self._install, known, plan_backfill, {**self._request, "reset": reset}, stored)
        plan["commands"] = backfill_command.commands(self._install, self._dag_id, plan)
        return plan

    def refusal(self, plan: Json) -> str | None:
        history, dag_id = self._history, self._dag_id
        count, limit = sum(run["action"] in RUNS for run in plan["runs"]), self._request["max_runs"]
        if count > limit and not self._request["confirm"]:
            return (
                f"That is {counted(count, 'run')}, more than backfill_max_runs ({limit:,}). "
                "Set backfill_confirm=true to go ahead."
            )
        if backfill_command.is_running(self._log):
            return f"A backfill of {dag_id} is still going. Its output is in {self._log}."
        if not history.is_airflow_3:
            return f"A backfill of {dag_id} is still going." if history.job_is_alive("BackfillJob", dag_id) else None
        row, unfinished = history.dags().get(dag_id), history.open_backfill(dag_id)
        if not row or not row.active:
            return f"Airflow has not registered {dag_id}. Wait for the DAG processor, or run: airflow dags reserialize"
        if unfinished or (unfinished == 0 and not history.job_is_alive("SchedulerJob")):
            return (
                f"Airflow allows one backfill of a DAG at a time, and one of {dag_id} is open with "
                f"{counted(unfinished or 0, 'unfinished run')}. {self._standstill() or 'Wait for it, or cancel it.'}"
            )
        return None

    def _standstill(self) -> str | None:
        """Why the scheduler will not get on with the DAG's queued runs."""
        row = self._history.dags().get(self._dag_id)
        if not row or row.paused or not row.active:
            return f"{self._dag_id} is paused or inactive, so its runs wait until it is switched on."
        return None if self._history.job_is_alive("SchedulerJob") else "No scheduler is running, so the runs wait."

    def start(self, plan: Json) -> None:
        deadline = time.monotonic() + _CLOSING_SECONDS
        while self._history.is_airflow_3 and self._history.open_backfill(self._dag_id) == 0:
            if time.monotonic() > deadline:
                raise ToolkitError(f"The scheduler has not closed the last backfill of {self._dag_id}.")
            time.sleep(1)
        order = {"log": str(self._log), "commands": plan["commands"], "stop_on_failure": plan["depends_on_past"]}
        ask(self._install, backfill_command.launch, order, backfill_command.environment(self._install))

    def follow(self, plan: Json) -> Json:
        deadline = time.monotonic() + _SLICE_SECONDS
        runs = {datetime.fromisoformat(run["logical_date"]): run for run in plan["runs"] if run["action"] in RUNS}
        history, wait = self._history, self._request["wait"]
        while True:
            # Asked before the states are read, so that states which follow an ended command are final.
            running = backfill_command.is_running(self._log)
            found = {past.logical_date: past for past in history.runs(self._dag_id, min(runs), max(runs))}
            for date, run in runs.items():
                run["outcome"] = found[date].state if date in found else "not created"
            queued = any(
                past.state not in FINISHED and (history.is_airflow_3 or past.run_type != "backfill")
                for date, past in found.items()
                if date in runs
            )
            standstill = self._standstill() if queued else None
            if running and not wait and not history.is_airflow_3:
                return self._outcome(plan, "The backfill goes on in the background.", ended=False)
            if not running and not queued:
                return self._outcome(plan, None)
            if not running and (standstill or not wait):
                return self._outcome(plan, standstill or "The scheduler takes it from here.")
            if time.monotonic() > deadline:
                return {"resume": plan, "progress": f"Backfill of {self._dag_id}: {_tally(plan)}"}
            time.sleep(0.5)

    def report(self, plan: Json, refusal: str | None) -> Json:
        count = sum(run["action"] in RUNS for run in plan["runs"])
        existing = sum(run["state"] is not None for run in plan["runs"])
        headline = f"{counted(len(plan['runs']), 'logical date')}, {existing:,} with a run already; {count:,} to run."
        notes = [f"A real run would stop here. {refusal}"] if refusal and self._request["check_mode"] else []
        if count and not refusal and self._history.is_airflow_3:
            notes += filter(None, [self._standstill()])
        return {**self._result(plan, headline, notes), "changed": bool(count and not refusal)}

    def _outcome(self, plan: Json, pending: str | None, ended: bool = True) -> Json:
        acceptable = ("success", "queued", "running") if pending else ("success",)
        bad = [run for run in plan["runs"] if ended and run.get("outcome", "success") not in acceptable]
        failure = backfill_command.failure(self._log) if ended else None
        result = self._result(plan, f"{_tally(plan)}.", [*filter(None, [pending]), f"Airflow's output: {self._log}"])
        result.update(changed=True, log=str(self._log))
        if bad or failure:
            first = f" The first that did not succeed is dated {bad[0]['local']} {plan['zone']}." if bad else ""
            cause = f" {failure}" if failure else ""
            result.update(
                failed=True, msg=f"Backfill of {self._dag_id}: {_tally(plan)}.{first}{cause} See {self._log}."
            )
        return result

    def _result(self, plan: Json, headline: str, notes: list[str]) -> Json:
        local = plan["zone"] != "UTC"
        rows = [["Logical date (UTC)", *[plan["zone"]] * local, "Existing run", "Plan", "Outcome"]]
        for run in plan["runs"]:
            absent = {"likely": "removed", "possible": "none, or removed"}.get(run["removed"], "none")
            date = run["logical_date"][:16].replace("T", " ")
            existing = run["state"] or absent
            rows.append([date, *[run["local"]] * local, existing, _PLANNED[run["action"]], run.get("outcome", "")])
        if not any(row[-1] for row in rows[1:]):
            rows = [row[:-1] for row in rows]
        notes = [*plan["notes"], *notes]
        summary = [f"Backfill of {self._dag_id}: {headline}"]
        for part in (table(rows) if plan["runs"] else [], notes):
            summary += ["", *part] if part else []
        commands = [shlex.join(command) for command in plan["commands"]]
        return {"runs": plan["runs"], "commands": commands, "notes": notes, "summary": summary}


def _tally(plan: Json) -> str:
    outcomes = Counter(run["outcome"] for run in plan["runs"] if "outcome" in run)
    return ", ".join(f"{count:,} {outcome}" for outcome, count in sorted(outcomes.items()))
