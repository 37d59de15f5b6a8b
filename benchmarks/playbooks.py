"""Times every playbook, and the nightly program, on a small site, a large one, and one with many hosts."""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from harness.airflow import Airflow
from harness.history import History
from harness.servers import postgres

from .retention.bench import Bench
from .retention.timing import playbook, timed
from .tuning import write_dags


class Size(NamedTuple):
    files: int
    history: History
    hosts: int = 1


SIZES = {
    "small": Size(10, History(dags=5, runs=40, days=40)),
    "large": Size(1000, History(dags=60, runs=120, days=40, tasks=12)),
    "hosts": Size(10, History(dags=5, runs=40, days=40), hosts=10),
}
HOURLY = """\
import pendulum
from airflow import DAG
dag = DAG("hourly", schedule="@hourly", start_date=pendulum.datetime(2024, 1, 1), catchup=False)
"""


def timings(bench: Bench, name: str, release: str) -> Iterator[tuple[str, float]]:
    size, folder = SIZES[name], bench.disk / name
    with bench.filled(size.history, release) as database:
        airflow = Airflow(release, folder, bench.server.url(database))
        write_dags(airflow, size.files)
        (airflow.dags / "hourly.py").write_text(HOURLY)
        size.history.write_logs(airflow.logs)
        local = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
        hosts = {f"host{number}": local for number in range(size.hosts)}
        inventory = f"{folder}/hosts.json"
        Path(inventory).write_text(json.dumps({"airflow": {"hosts": hosts}}))

        def play(playbook_name: str, *arguments: str, **variables: Any) -> tuple[str, float]:
            seconds = playbook(playbook_name, "-i", inventory, *arguments, **airflow.variables, **variables)
            return " ".join([playbook_name, *arguments]), seconds

        archive = {"retention_archive_dir": folder / "archive"}
        yield play("status")
        yield play("cleanup", "--check")
        yield play("cleanup", **archive)
        yield play("restore", **archive)
        yield play("tune", "--check")
        yield play("audit", dag_audit_report_dir=folder / "reports")
        yield play("schedule")
        hours = {"backfill_start": "2024-01-01", "backfill_end": f"2024-0{1 + size.files // 200}-05"}
        yield play("backfill", "--check", backfill_dag_id="hourly", **hours)
        if size.hosts == 1:
            yield "the nightly program", _nightly(airflow, folder)


def _nightly(airflow: Airflow, folder: Path) -> float:
    """Removes ten more days."""
    task = {"airflow_retention_job": {"host": "here", "folder": str(folder / "job"), "days": 20}}
    (folder / "job.json").write_text(json.dumps([{"hosts": "airflow", "gather_facts": False, "tasks": [task]}]))
    playbook(folder / "job.json", **airflow.variables)
    command = [airflow.python, *folder.glob("job/*/toolkit.pyz"), *folder.glob("job/*/job.json")]
    return timed(lambda: subprocess.run(command, check=True, capture_output=True))


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench playbooks", description=__doc__)
    parser.add_argument("sizes", nargs="*", default=SIZES, help=f"any of {', '.join(SIZES)}; by default all")
    parser.add_argument("--release", default="2.11")
    arguments = parser.parse_args()
    table: dict[str, dict[str, str]] = defaultdict(dict)
    with postgres() as server, tempfile.TemporaryDirectory() as folder:
        server.query("postgres", "CREATE ROLE airflow")
        for name in arguments.sizes:
            for what, seconds in timings(Bench(server, Path(folder), Path(folder), 1), name, arguments.release):
                table[what][name] = f"{seconds:.1f} s"
                print(name, what, table[what][name], file=sys.stderr)
    for what, cells in table.items():
        print(f"| {what} | {' | '.join(cells.get(name, '') for name in arguments.sizes)} |")


if __name__ == "__main__":
    main()
