"""Builds report.json's content, from which the summary and the page are made."""

from __future__ import annotations

from collections import defaultdict
from datetime import datetime, timezone

from ...module_utils.audit.kinds import CALLS
from ...module_utils.process import Json
from ...module_utils.words import counted
from .findings import findings_for
from .host import Parse, Place
from .moves import Plan
from .proof import Proof
from .splits import find_splits
from .words import duration, where


def build_report(parses: dict[str, Parse], plan: Plan, proof: Proof, airflow: Json, options: Json) -> Json:
    ranked = sorted(parses.values(), key=lambda parse: -parse.seconds)
    files = [_file(parse, plan, proof, airflow, options) for parse in ranked]
    return {
        "generated_at": datetime.now(timezone.utc).isoformat(timespec="seconds"),
        "airflow": airflow,
        "totals": {
            "files": len(files),
            "dags": sum(len(file["dags"]) for file in files),
            "failed": sum(file["status"] != "ok" for file in files),
            "calls": sum(len(_calls(file)) for file in files),
            "seconds": round(sum(file["seconds"] for file in files), 3),
            "core_share": round(_total_share(files, airflow), 4),
        },
        "violations": [line for file in files for line in _violations(file, options)],
        "causes": _causes(files),
        "splits": find_splits(ranked, plan, options["min_seconds"]),
        "patch": _patch(parses, plan, proof) if options["patch"] else None,
        "files": files,
    }


def _file(parse: Parse, plan: Plan, proof: Proof, airflow: Json, options: Json) -> Json:
    result, after = parse.result, proof.after.get(parse.file)
    by_line: dict[Place, float] = defaultdict(float)
    for line in parse.lines:
        by_line[line.chain[-1]] += line.seconds
    lines = sorted(by_line.items(), key=lambda item: -item[1])
    return {
        **{key: result[key] for key in ("file", "status", "error", "dags", "tasks")},
        "seconds": round(parse.seconds, 4),
        "cpu_seconds": round(result["cpu_seconds"], 4),
        # Airflow counts the interval from the end of a parse.
        "core_share": round(
            result["cpu_seconds"] / (airflow["min_file_process_interval"] + max(parse.seconds, result["cpu_seconds"])),
            5,
        ),
        "seconds_after_patch": after and round(after.seconds, 4),
        "findings": findings_for(parse, plan, options["min_seconds"], airflow["dagbag_import_timeout"]),
        "lines": [{**place._asdict(), "seconds": round(seconds, 3)} for place, seconds in lines if seconds >= 0.01],
    }


def _total_share(files: list[Json], airflow: Json) -> float:
    """A parser that cannot keep up with the interval does not get more cores."""
    return float(min(sum(file["core_share"] for file in files), airflow["parsing_processes"]))


def failures(files: list[Json]) -> list[Json]:
    found = ({**finding, "dag_file": file["file"]} for file in files for finding in file["findings"])
    return [finding for finding in found if finding["kind"] == "failure"]


def _calls(file: Json) -> list[Json]:
    return [finding for finding in file["findings"] if finding["kind"] in CALLS]


def _causes(files: list[Json]) -> list[Json]:
    """A helper's line is one cause, however many files pay for it."""
    causes: dict[tuple[object, ...], Json] = {}
    for file in files:
        for finding in file["findings"]:
            if finding["kind"] in ("import", "code", *CALLS):
                same = {key: finding[key] for key in ("kind", "file", "line", "target")}
                new = {**finding, "seconds": 0.0, "dag_files": []}
                new.pop("note", None)
                cause = causes.setdefault(tuple(same.values()), new)
                cause["seconds"] = round(cause["seconds"] + finding["seconds"], 3)
                if file["file"] not in cause["dag_files"][-1:]:
                    cause["dag_files"].append(file["file"])
    return sorted(causes.values(), key=lambda cause: -cause["seconds"])


def _patch(parses: dict[str, Parse], plan: Plan, proof: Proof) -> Json:
    changes = [
        {
            "file": change.file,
            "imports": list(dict.fromkeys(each.label for each in change.imports)),
            "saves_seconds": round(change.saves_seconds, 3),
            "proved_on": change.witnesses,
        }
        for change in sorted(proof.changes.values(), key=lambda change: -change.saves_seconds)
    ]
    kept = {
        (each.file, each.facts["line"], each.label): each.stays_because
        for imports in plan.imports.values()
        for each in imports
        if each.costly and each.stays_because
    }
    return {
        "seconds_before": round(sum(parse.seconds for parse in parses.values()), 3),
        "seconds_after": round(sum(proof.after.get(file, parse).seconds for file, parse in parses.items()), 3),
        "changes": changes,
        "left_alone": [
            {"file": file, "line": line, "import": label, "reason": reason}
            for (file, line, label), reason in sorted(kept.items())
        ],
    }


def has_budget(options: Json) -> bool:
    return bool(options["fail_on"] or options["max_seconds"] or options["max_calls"] is not None)


def _violations(file: Json, options: Json) -> list[str]:
    name, calls = file["file"], _calls(file)
    lines = []
    if options["max_seconds"] and file["seconds"] > options["max_seconds"]:
        lines.append(f"{name} takes {duration(file['seconds'])}, and the budget is {options['max_seconds']:g} s")
    if options["max_calls"] is not None and len(calls) > options["max_calls"]:
        first = f"{calls[0]['message']} at {where(calls[0])}"
        lines.append(f"{name} makes {counted(len(calls), 'call')} ({first}), and the budget is {options['max_calls']}")
    refused = {"failure", *options["fail_on"]} if has_budget(options) else set()
    for finding in (finding for finding in file["findings"] if finding["kind"] in refused):
        place = where(finding) if finding["file"] == name else f"{name}, at {where(finding)}"
        lines.append(f"{place}: {finding['message']}")
    return lines
