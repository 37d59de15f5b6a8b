"""The job of airflow_ignore: plans an .airflowignore that hides no DAG, and writes it."""

from __future__ import annotations

import os
from fnmatch import fnmatchcase
from functools import cached_property

from ..errors import ToolkitError
from ..install.install import Install
from ..probes.ignore import IGNORE_FILE, hidden_by
from ..probes.parse import list_dag_files
from ..process import Json
from . import evidence, files
from .ignorefile import IgnoreFile
from .patterns import can_be_written, exact, in_syntax
from .verdict import judge, source_files
from .workload import cost_of, parse, workload_of

OPTIONS: dict[str, Json] = {
    "patterns": {"type": "list", "elements": "raw", "default": []},
    "hidden_dags": {"type": "list", "elements": "str", "default": []},
    "propose": {"type": "bool", "default": True},
    "apply_proposals": {"type": "bool", "default": False},
    "syntax": {"type": "str", "choices": ["regexp", "glob"]},
    "template": {"type": "str"},
}
_SYNTAX = ("core", "dag_ignore_file_syntax")
_MOST_LINES = 10


def tune_ignore(install: Install, request: Json) -> Json:
    install.require_airflow()
    path = os.path.join(install.dags_dir, IGNORE_FILE)
    if not os.path.isdir(install.dags_dir) and not request["patterns"]:
        return {"path": path, "summary": [f"There is no DAG folder {install.dags_dir}, so nothing to ignore."]}
    try:
        return _plan_and_write(install, request, path)
    except files.ChangedMeanwhile:  # as by another host that shares the folder
        return _plan_and_write(install, request, path)


def _plan_and_write(install: Install, request: Json, path: str) -> Json:
    before = files.read_exactly(path)
    result = plan_ignore(install, {**request, "path": path})
    after = result.pop("text")
    if result["changed"]:
        files.require_replaceable(path)
        if not request["check_mode"]:
            files.replace(path, before, after, 0o644)
    return result


def plan_ignore(install: Install, request: Json) -> Json:
    """The result of a run, with the new `text` of the file. `path` is what to call that file."""
    return _Planner(install, request).plan()


class _Planner:
    def __init__(self, install: Install, request: Json) -> None:
        self.install, self.request, self.folder = install, request, install.dags_dir
        if not os.path.isdir(self.folder):
            raise ToolkitError(f"The DAG folder {self.folder} does not exist. Check airflow_dags_dir.")
        self.text = files.read_exactly(os.path.join(self.folder, IGNORE_FILE)) or ""
        self.file = IgnoreFile(self.text, request["path"], request["template"])
        present = _syntax(install, None)
        self.syntax = _syntax(install, request["syntax"])
        self.patterns = [in_syntax(entry, self.syntax) for entry in request["patterns"]]
        self.files = source_files(self.folder)

        draft = self.file.with_block(self.patterns)
        self.verdict, hidden_now = judge(install, self.files, draft, self.syntax, (self.text, present))
        # A pattern of ours that crashes Airflow must not stand in the way of its own removal.
        self.listed = set(list_dag_files(install)) if hidden_now is not None else set()
        if self.listed - self.files:  # Airflow 3 has importers for other kinds of file
            self.files |= self.listed
            self.verdict, _ = judge(install, self.files, draft, self.syntax, (self.text, present))
        # Until the services restart, they read the new file in the old syntax.
        others = {present, request["syntax"] or present} - {self.syntax}
        self.verdicts = [self.verdict]
        self.verdicts += [judge(install, self.files, draft, other, (self.text, present))[0] for other in others]
        self.hidden_now = self.files if hidden_now is None else hidden_now
        self.applied = {
            file for file in self.files if {exact(file, "glob"), exact(file, "regexp")} & self.file.applied_proposals
        }
        self.parsed: dict[str, Json] = {}

    def plan(self) -> Json:
        request, hidden = self.request, self.verdict.hidden
        revealed = {file for file in self.hidden_now - hidden if evidence.passes_safe_mode(self._path(file))}
        remaining = (self.listed | revealed | self.applied) - hidden
        # Airflow does not run a hidden file, and it may be a script that does harm. So read it first.
        suspects = {file for file in hidden - self.listed if self._is_suspect(file)}
        ours = {file for file in suspects if set(self.verdict.patterns_hiding(file)) & set(self.patterns)}
        newly_hidden = {file for verdict in self.verdicts for file in verdict.hidden & self.listed}
        at_stake = {file for file in newly_hidden | ours if not self._is_meant(file)}
        required = at_stake | (remaining if request["apply_proposals"] else self.applied - hidden)
        surveyed = request["propose"] or request["apply_proposals"]
        self.parsed = parse(self.install, required, remaining if surveyed else ())
        self._refuse_to_hide(at_stake)

        idle = {file for file in remaining if self._is_idle(file)}
        # A file that fails just now has shown no DAG, and its line should not come and go.
        staying = {file for file in self.applied - hidden if not self._dags(file) and not self._may_build(file)}
        applied = staying | (idle if request["apply_proposals"] else set())
        text = self.file.with_block(self.patterns, [exact(file, self.syntax) for file in sorted(applied)])
        if applied and text != self.text:
            finals = hidden_by(self.install, self.files, [(text, each.syntax) for each in self.verdicts])
            if any(final is None or final - each.hidden - applied for final, each in zip(finals, self.verdicts)):
                raise ToolkitError("The proposed patterns would hide other files too, so nothing was written.")

        result = {
            "changed": text != self.text,
            "text": text,
            "path": request["path"],
            "syntax": self.syntax,
            "hidden": sorted(hidden | applied),
            "flagged": self.verdict.flagged,
            "proposals": [self._proposal(file, file in applied) for file in sorted(idle)],
            "workload": workload_of(self.install, remaining - applied, self.parsed)._asdict() if surveyed else None,
            "warnings": self._warnings(suspects - ours, self.applied - hidden - applied),
        }
        if result["changed"] and request["diff_mode"]:
            headers = {"before_header": request["path"], "after_header": request["path"]}
            result["diff"] = {**headers, "before": self.text, "after": text}
        return {**result, "summary": _summary(result)}

    @cached_property
    def _recorded(self) -> dict[str, set[str]]:
        return evidence.recorded_dags(self.install)

    def _path(self, file: str) -> str:
        return os.path.join(self.folder, file)

    def _dags(self, file: str) -> set[str]:
        """What the scheduler found counts too: it may see a Variable or a service that this run does not."""
        recorded = self._recorded.get(os.path.realpath(self._path(file)), set()) if file in self.listed else set()
        return set(self.parsed[file]["dags"]) | recorded

    def _is_meant(self, name: str) -> bool:
        return any(name == meant or fnmatchcase(name, meant) for meant in self.request["hidden_dags"])

    def _is_suspect(self, file: str) -> bool:
        return evidence.passes_safe_mode(self._path(file)) and evidence.builds_dags(self._path(file))

    def _may_build(self, file: str) -> bool:
        return evidence.builds_dags(self._path(file), loops_count=True)

    def _is_idle(self, file: str) -> bool:
        loads = file.endswith(".py") and file in self.parsed and self.parsed[file]["status"] == "ok"
        return loads and can_be_written(file) and not self._dags(file) and not self._may_build(file)

    def _refuse_to_hide(self, at_stake: set[str]) -> None:
        losses = []
        for file in sorted(at_stake):
            dags, status = self._dags(file), self.parsed[file]["status"]
            unmeant = sorted(dag for dag in dags if not self._is_meant(dag))
            if unmeant:
                loss = f"defines the DAG {', '.join(unmeant)}"
            elif not dags and status != "ok":
                loss = f"may define a DAG: it does not load here ({status})"
            else:
                continue
            patterns = dict.fromkeys(each for verdict in self.verdicts for each in verdict.patterns_hiding(file))
            culprits = " and ".join(map(repr, patterns)) or f"A nested {IGNORE_FILE}"
            losses.append(f"{culprits} would hide {file}, which {loss}.")
        if losses:
            raise ToolkitError(
                f"Refused, and nothing was written. {' '.join(_some(losses))} "
                "Narrow the pattern or, if that is meant, list the DAG or the file in airflowignore_hidden_dags."
            )

    def _proposal(self, file: str, applied: bool) -> Json:
        seconds = round(cost_of(self.install, self.parsed[file]), 3)
        return {"file": file, "pattern": exact(file, self.syntax), "cpu_seconds": seconds, "applied": applied}

    def _warnings(self, hidden_by_user: set[str], released: set[str]) -> list[str]:
        path = self.request["path"]
        flagged = [
            f"{path}, line {each['line']}: {each['pattern']!r} {each['problem']}." for each in self.verdict.flagged
        ]
        suspects = [
            f"Your own line {pattern!r} hides {file}, which seems to define a DAG. "
            "If that is meant, list the file in airflowignore_hidden_dags."
            for file in sorted(hidden_by_user)
            for pattern in self.verdict.patterns_hiding(file)[:1]
            if not self._is_meant(file)
        ]
        back = [f"{file} may now define a DAG, so it is no longer ignored." for file in sorted(released)]
        return flagged + _some(suspects) + back


def _syntax(install: Install, planned: str | None) -> str:
    if _SYNTAX not in install.catalog.options:
        if planned == "glob":
            raise ToolkitError(f"Airflow {install.catalog.release} reads only regular expressions; globs came in 2.3.")
        return "regexp"
    found = install.settings.get(*_SYNTAX)
    # A planned value goes into a file, and loses to a variable.
    overridden = found.source and found.source.layer == "environment"
    syntax = (None if overridden else planned) or found.value
    if syntax not in ("regexp", "glob"):
        raise ToolkitError(f"{found.origin} is {found.value!r}; Airflow takes only regexp or glob.")
    return syntax


def _some(lines: list[str]) -> list[str]:
    return lines[:_MOST_LINES] + [f"And {len(lines) - _MOST_LINES} more."] * (len(lines) > _MOST_LINES)


def _summary(result: Json) -> list[str]:
    lines = [f"{result['path']} ({result['syntax']}): {len(result['hidden'])} files hidden."]
    for applied, text in (
        (True, "{} of them define no DAG; ignoring them saves {:.2f} s of CPU a round."),
        (False, "{} parsed files define no DAG. airflowignore_apply_proposals=true saves {:.2f} s of CPU a round:"),
    ):
        group = [each for each in result["proposals"] if each["applied"] == applied]
        if group:
            lines.append(text.format(len(group), sum(each["cpu_seconds"] for each in group)))
    waiting = sorted(
        (each for each in result["proposals"] if not each["applied"]), key=lambda each: -each["cpu_seconds"]
    )
    return (
        lines
        + _some([f"  {each['file']} ({each['cpu_seconds']:.2f} s)" for each in waiting])
        + list(result["warnings"])
    )
