"""The audit from first parse to report."""

from __future__ import annotations

from ...module_utils.errors import ToolkitError
from ...module_utils.probes.schedules import findings as schedules
from ...module_utils.probes.schedules.check import LABEL
from ...module_utils.process import Json
from .host import Host, Parse, parses_in
from .moves import Plan
from .proof import Proof
from .report import build_report, has_budget


def run_audit(host: Host, airflow: Json, options: Json) -> tuple[Json, bytes]:
    """The report, and the patch."""
    measured = host.slices("measure", "Measuring", None)
    parses = parses_in(measured)
    if not parses and has_budget(options):
        raise ToolkitError(f"Airflow finds no file to parse in {airflow['dags_dir']}. Check airflow_dags_dir.")
    _parse_again(host, parses)
    # Only files with something to gain are read and changed.
    slow = [parse for parse in parses.values() if _pays_for_imports(parse, options["min_seconds"])]
    plan = Plan(parses.values(), host.read(sorted({file for parse in slow for file in parse.loaded})))
    proof = Proof(host, plan)
    if options["patch"] and plan.moves():
        proof.run()
    report = build_report(parses, plan, proof, {**airflow, "empty_dag": measured[0]["empty_dag"]}, options)
    report["schedules"] = None
    if options["schedules"]:
        report["schedules"] = schedules.merge([answer["concluded"][LABEL] for answer in measured])
        report["violations"] += filter(None, [schedules.failure(report["schedules"], options["schedule_fail_on"])])
    return report, proof.patch()


def _parse_again(host: Host, parses: dict[str, Parse]) -> None:
    for file, second in host.parse("trace", "Parsing again", [file for file in parses if parses[file].ok]).items():
        first = parses[file]
        if second.ok:
            first.ran = {tuple(function) for function in second.seen["ran"]}
            first.unstable = first.differences(second)
        elif second.result["status"] != "timeout":  # tracing may be to blame for that
            first.unstable = {dag_id: ["whether its file loads"] for dag_id in first.result["dags"]}


def _pays_for_imports(parse: Parse, min_seconds: float) -> bool:
    return any(line.seconds >= min_seconds and (line.imports or len(line.chain) > 1) for line in parse.lines)
