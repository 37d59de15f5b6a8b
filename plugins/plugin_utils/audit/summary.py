"""The report's ranked summary, as lines for the play's output."""

from __future__ import annotations

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from ...module_utils.process import Json
from ...module_utils.words import counted
from .output import PATCH
from .report import failures
from .words import duration, percent, route, where

_Item = TypeVar("_Item")

_MOST = 8
_MOST_PER_FILE = 4
_NEEDED = {True: "parsing needs it", False: "parsing does not need it", None: None}


def summarize(report: Json, folder: Path | None, written: bool) -> list[str]:
    airflow, totals, files = report["airflow"], report["totals"], report["files"]
    lines = [
        f"Airflow {airflow['release']} parses {counted(totals['files'], 'file')} with {counted(totals['dags'], 'DAG')} "
        f"in {airflow['dags_dir']}.",
        f"One pass takes {duration(totals['seconds'])}: {percent(totals['core_share'])} of a core "
        f"at an interval of {airflow['min_file_process_interval']:g} s.",
    ]
    lines += [f"Airflow also parses, outside this audit, {other}." for other in airflow["not_audited"]]
    notable = [file for file in files if file["findings"]]
    shared = [cause for cause in report["causes"] if len(cause["dag_files"]) > 1]
    lines += _section("Files with findings, slowest first:", notable, _file) or ["No findings."]
    lines += _section("Lines that several files pay for:", shared, _cause)
    lines += _section("Files that do not load:", failures(files), _failure)
    lines += _section("Helpers worth splitting:", report["splits"], _split)
    lines += _patch(report, folder if written else None)
    if report["schedules"]:
        counts = ", ".join(f"{count:,} {kind}" for kind, count in report["schedules"]["counts"].items())
        lines.append(f"Schedule findings, explained in the report: {counts}." if counts else "No schedule findings.")
    lines += _section("Over budget:", report["violations"], lambda line: [line])
    if folder:
        lines.append(
            f"Report: {folder / 'report.html'}" if written else f"Check mode: nothing was written to {folder}."
        )
    return lines


def _section(title: str, items: list[_Item], show: Callable[[_Item], list[str]]) -> list[str]:
    return [title, *_indented(items, show, _MOST)] if items else []


def _indented(items: list[_Item], show: Callable[[_Item], list[str]], most: int) -> list[str]:
    more = [f"and {len(items) - most:,} more"] if len(items) > most else []
    return [f"  {line}" for line in [*(line for item in items[:most] for line in show(item)), *more]]


def _file(file: Json) -> list[str]:
    head = f"{file['file']}: {duration(file['seconds'])}, {percent(file['core_share'])} of a core"
    causes = [finding for finding in file["findings"] if finding["kind"] != "failure"]
    return [
        head if file["status"] == "ok" else f"{head}, {file['status']}",
        *_indented(causes, _finding, _MOST_PER_FILE),
    ]


def _finding(finding: Json) -> list[str]:
    remarks = [_NEEDED[finding.get("needed")], finding.get("note")]
    cost = f"{duration(finding['seconds'])} " if finding["seconds"] >= 0.005 else ""
    return ["; ".join([f"{cost}{finding['message']}, at {route(finding)}", *filter(None, remarks)])]


def _cause(cause: Json) -> list[str]:
    return [
        f"{duration(cause['seconds'])} over {len(cause['dag_files']):,} files: {cause['message']}, at {where(cause)}"
    ]


def _failure(finding: Json) -> list[str]:
    return [f"{finding['dag_file']}: {finding['message']}" + (f", at {where(finding)}" if finding["line"] else "")]


def _split(split: Json) -> list[str]:
    return [f"{split['file']}: {split['message']}, {duration(split['seconds'])} a pass.", f"  {split['fix']}"]


def _patch(report: Json, folder: Path | None) -> list[str]:
    patch = report["patch"]
    if not patch or not patch["changes"]:
        return []
    lines = [
        f"The patch moves imports in {counted(len(patch['changes']), 'file')}. On a copy, the DAGs were the same and "
        f"a pass took {duration(patch['seconds_after'])} in place of {duration(patch['seconds_before'])}."
    ]
    return lines + ([f"  In the DAG folder, run: git apply {shlex.quote(str(folder / PATCH))}"] if folder else [])
