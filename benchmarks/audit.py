"""The DAG audit's figures.

scripts/bench audit [speed|lines|patch ...] [--files 1000] [--stop-after 2] [--release 2.11 ...]
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from ansible_collections.airflow_ops.toolkit.plugins.module_utils import worker
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.audit.job import audit_step
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.install.location import Location
from ansible_collections.airflow_ops.toolkit.plugins.plugin_utils.audit.host import Host, parses_in
from benchmarks import audit_folders as folders
from harness import servers
from harness.airflow import Airflow, migrated_database, on_sqlite
from harness.releases import CURRENT

_PROCESSES = 2


def measuring_pass(airflow: Airflow, expected: int) -> None:
    location = Location(home=str(airflow.home), python=str(airflow.python), env=airflow.env)
    options = {"timeout": 50, "memory_mb": 2048, "processes": _PROCESSES, "schedules": False}

    def step(order: dict[str, Any]) -> Any:
        return json.loads(worker.run(location, audit_step, {**options, "step": json.dumps(order)})["answer"])

    parses = parses_in(Host(step, lambda _: None).slices("measure", "Measuring", None))
    if sum(parse.ok for parse in parses.values()) != expected:
        raise RuntimeError("The audit did not parse every file.")


def speed(release: str, home: Path, options: argparse.Namespace) -> str:
    with servers.postgres(fsync="off") as server:
        database = migrated_database(release, server)
        section = "SCHEDULER" if release.startswith("2") else "DAG_PROCESSOR"
        settings = {
            "AIRFLOW__SCHEDULER__STANDALONE_DAG_PROCESSOR": "True",
            f"AIRFLOW__{section}__PARSING_PROCESSES": str(_PROCESSES),
            # So that no file gets a second turn before the last has had its first.
            f"AIRFLOW__{section}__MIN_FILE_PROCESS_INTERVAL": "3600",
        }
        airflow = Airflow(release, home, server.url(database), **settings)
        folders.write(airflow.dags, folders.plain(options.files))
        started, cpu = time.monotonic(), sum(os.times()[2:4])
        measuring_pass(airflow, options.files)
        ours, cpu = time.monotonic() - started, sum(os.times()[2:4]) - cpu
        command = [airflow.python, "-m", "airflow", "dag-processor", "--num-runs", "1"]
        with servers.running(command, home / "parser.out", env=airflow.environ, cwd=home) as parser:
            started, stopped = time.monotonic(), False
            try:
                if parser.wait(options.stop_after and options.stop_after * ours):
                    raise RuntimeError((home / "parser.out").read_text()[-2000:])
            except subprocess.TimeoutExpired:
                stopped = True
            theirs = time.monotonic() - started
        stored = server.query(database, "SELECT count(*) FROM serialized_dag")[0][0]
    return (
        f"the audit took {options.files:,} files in {ours:.1f} s ({cpu:.1f} CPU s); dag-processor stored {stored:,} "
        f"in {theirs:.1f} s{' and was stopped' * stopped}; ratio {'under ' * stopped}{ours / theirs:.2f}"
    )


def lines(release: str, home: Path, _: argparse.Namespace) -> str:
    airflow = on_sqlite(release, home)
    with folders.slow_server() as port:
        planted = folders.planted(port)
        folders.write(airflow.dags, planted)
        audit = folders.Audit(airflow, dag_audit_patch=False)
    return f"{folders.share_on_planted_lines(audit, planted):.1%} of the time above an empty DAG's is on planted lines"


def patch(release: str, home: Path, _: argparse.Namespace) -> str:
    airflow = folders.with_data_libraries(on_sqlite(release, home))
    folders.write(airflow.dags, folders.realistic(5))
    before = folders.Audit(airflow)
    subprocess.run(["git", "apply", before.patch], cwd=airflow.dags, check=True)
    was, now = before.report["totals"]["seconds"], folders.Audit(airflow).report["totals"]["seconds"]
    promised = before.report["patch"]["seconds_after"]
    return f"{was:.2f} s before, {now:.2f} s after git apply ({promised:.2f} s promised): {was / now:.0f} times"


def main() -> None:
    parts = {part.__name__: part for part in (speed, lines, patch)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--files", type=int, default=1000)
    parser.add_argument("--stop-after", type=float, help="stop Airflow's parser after this many times the audit's time")
    parser.add_argument("--release", action="append")
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        for release in arguments.release or CURRENT:
            with tempfile.TemporaryDirectory(prefix="bench-audit-") as home:
                print(f"{name}, Airflow {release}: {parts[name](release, Path(home), arguments)}", flush=True)


if __name__ == "__main__":
    main()
