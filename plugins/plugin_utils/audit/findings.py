"""Turns what was seen while a file was parsed into findings: a line, its cost, and what to do."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from ...module_utils.process import Json
from .host import Line, Parse, Place
from .moves import Plan
from .words import duration, listing, percent

_IN_A_TASK = "Make the call inside a task, or read a file that a task refreshes."
_CALLS = {
    "network": ("Network call to {}", _IN_A_TASK),
    "database": ("Database call to {}", _IN_A_TASK),
    "subprocess": ("Subprocess {}", _IN_A_TASK),
    "variable": ("Variable {}", "Use it inside a task, or in a template: {{ var.value.KEY }}."),
    "connection": ("Connection {}", "Pass the connection's id, and look it up inside a task."),
    "print": ("Prints while it is parsed", "Remove it: the text lands in the parser's log at every parse."),
}
# Below this share of Airflow's import timeout, a slow day will not push a file over it.
_NEAR_TIMEOUT = 0.05


def findings_for(parse: Parse, plan: Plan, min_seconds: float, import_timeout: float) -> list[Json]:
    """The costliest first. Their seconds do not overlap."""
    calls = _calls(parse)
    with_calls = {call["chain"] for call in parse.calls if call["kind"] != "print"}
    found = [*_failure(parse, import_timeout), *calls, *_unstable(parse)]
    for line in (line for line in parse.lines if line.seconds >= min_seconds):
        if line.imports:
            found.append(_import(line, line.imports, line.chain, parse, plan))
        elif line.chain not in with_calls and line.seconds >= min_seconds * _allowance(line):
            found.append(_slow_line(line, parse, plan))
    for finding in found:
        if import_timeout > 0 and finding["seconds"] >= _NEAR_TIMEOUT * import_timeout:
            share = percent(finding["seconds"] / import_timeout)
            finding["note"] = f"{share} of dagbag_import_timeout ({import_timeout:g} s)"
    return sorted(found, key=lambda finding: (finding["kind"] != "failure", -finding["seconds"]))


def _finding(kind: str, chain: tuple[Place, ...], seconds: float, message: str, fix: str, **more: Any) -> Json:
    place = chain[-1]
    return {
        "kind": kind,
        "file": place.file,
        "line": place.line or None,
        "seconds": round(seconds, 3),
        "message": message,
        "fix": fix,
        "chain": [each._asdict() for each in chain if each.line],
        **more,
    }


def _failure(parse: Parse, import_timeout: float) -> list[Json]:
    result = parse.result
    if not parse.ok:
        place = Place(**result["error_at"]) if result["error_at"] else Place(parse.file, 0)
        fix = "Airflow loads no DAG from this file either, unless the cause exists only where the audit ran."
        return [_finding("failure", (place,), 0, result["error"], fix, status=result["status"])]
    if 0 < import_timeout < parse.seconds:
        message = (
            f"Takes {duration(parse.seconds)}, and Airflow gives up at dagbag_import_timeout ({import_timeout:g} s)"
        )
        return [_finding("failure", (Place(parse.file, 0),), 0, message, "Fix the causes below.", status="too_slow")]
    return []


def _calls(parse: Parse) -> list[Json]:
    """The calls of one line share its time, unless that line is an import."""
    seconds = {line.chain: line.seconds for line in parse.lines if not line.imports}
    on_line: dict[tuple[Place, ...], int] = defaultdict(int)
    for call in parse.calls:
        on_line[call["chain"]] += call["kind"] != "print"
    found = []
    for call in parse.calls:
        kind, chain = call["kind"], call["chain"]
        text, fix = _CALLS[kind]
        via = None if kind in ("variable", "print") else call["via"]
        message = text.format(call["target"]) + (f", through {via}" if via else "")
        share = 0 if kind == "print" else seconds.get(chain, 0) / on_line[chain]
        found.append(_finding(kind, chain, share, message, fix, target=call["target"], via=call["via"]))
    return found


def _unstable(parse: Parse) -> list[Json]:
    fix = "Keep the clock, random values and unsorted listings out of top-level code."
    return [
        _finding(
            "unstable",
            (Place(parse.file, 0),),
            0,
            f"DAG {dag_id} differs between two parses in {listing(fields)}",
            fix,
            target=dag_id,
            fields=fields,
        )
        for dag_id, fields in parse.unstable.items()
    ]


def _allowance(line: Line) -> int:
    """Airflow sets up decorators and providers on first use. That is the price of using it, unless far out of line."""
    return 4 if line.in_airflow else 1


def _slow_line(line: Line, parse: Parse, plan: Plan) -> Json:
    """One that runs because a helper is imported is the cost of that import."""
    for count in range(len(line.chain) - 1, 0, -1):
        for each in plan.at(line.chain[count - 1]):
            if names := [name for name in each.modules if parse.modules.get(name) == line.chain[count].file]:
                return _import(line, names[0], line.chain[:count], parse, plan)
    message = f"Slow line, in {line.calls}" if line.calls else "Slow line"
    message += f", which imports {line.loads}" if line.loads else ""
    fix = "Do this work in a task, or ahead of time."
    if line.loads and line.loads.startswith("airflow."):
        fix = "Import that module at the top of the DAG file: from 2.6, Airflow then loads it once for all files."
    return _finding("code", line.chain, line.seconds, message, fix, target=line.calls)


def _import(line: Line, module: str, statements: tuple[Place, ...], parse: Parse, plan: Plan) -> Json:
    needed, fix = _verdict(module, statements, plan)
    if needed is False and not parse.ok:
        needed = None  # the rest of the file did not run
    return _finding("import", line.chain, line.seconds, f"Import of {module}", fix, target=module, needed=needed)


def _verdict(module: str, statements: tuple[Place, ...], plan: Plan) -> tuple[bool | None, str]:
    """Whether parsing needs the module that the last of the statements imports, and what to do."""
    *outer, last = [plan.at(place) for place in statements]
    own = next((each for each in last if module in each.modules), last[0] if last else None)
    if (own and own.moves) or any(hop and all(each.moves for each in hop) for hop in outer):
        return False, "Only task code uses it, so the import belongs there."
    if own and own.stays_because:
        return own.needed, f"{'Parsing needs it' if own.needed else 'Not moved'}: {own.stays_because}."
    if not own and statements[-1].file in plan.sources:
        return True, "Parsing needs it: code that runs while parsing imports it."
    return None, "If only tasks use it, import it inside them."
