"""Steady CPU, the wait between tasks, and the time for an edit to show: defaults, `low_cpu` and `auto`."""

from __future__ import annotations

import argparse
import os
import re
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from harness.airflow import Airflow, migrated_database
from harness.ansible import playbook
from harness.releases import CURRENT
from harness.servers import Postgres, postgres

PROFILES: dict[str, dict[str, Any]] = {
    "auto": {"airflowignore_apply_proposals": True},
    "low_cpu": {"scheduler_tuning_profile": "low_cpu", "airflowignore_propose": False},
}
CHAIN_LENGTH = 13
PATIENCE = 3600

DAG = """\
from datetime import datetime
from airflow import DAG
from {operators}.bash import BashOperator
{imports}
with DAG("{name}", start_date=datetime(2024, 1, 1), schedule=None, catchup=False) as dag:
    steps = [BashOperator(task_id=f"step_{{n}}", bash_command={command}) for n in range({tasks})]
    for earlier, later in zip(steps, steps[1:]):
        earlier >> later
"""
HELPER = '''\
"""Defaults that a team's Airflow DAGs share."""
from datetime import timedelta

ARGUMENTS = {"retries": 2, "retry_delay": timedelta(minutes=5)}
'''


class Steady(NamedTuple):
    cpu: float
    imported_edit: float


class Prompt(NamedTuple):
    wait: float
    edit: float


def write_dags(airflow: Airflow, count: int) -> None:
    """Idle DAGs of five tasks, and for every ten of them a helper that Airflow parses in vain."""
    operators = "airflow.providers.standard.operators" if airflow.version >= (3,) else "airflow.operators"

    def write(name: str, imports: str = "", command: str = '"true"', tasks: int = 5) -> None:
        text = DAG.format(operators=operators, name=name, imports=imports, command=command, tasks=tasks)
        (airflow.dags / f"{name}.py").write_text(text)

    (airflow.dags / "common").mkdir()
    for number in range(count // 10):
        (airflow.dags / "common" / f"team_{number}.py").write_text(HELPER)
    for number in range(count - 3):
        write(f"idle_{number}", f"from common.team_{number % (count // 10)} import ARGUMENTS")
    (airflow.dags / "commands.py").write_text('COMMAND = "true"\n')
    write("importer", "from commands import COMMAND", "COMMAND")
    write("edited")
    write("chain", tasks=CHAIN_LENGTH)


def cpu_seconds(roots: Iterable[int]) -> float:
    """Of the processes and all their descendants, living or ended."""
    children, ticks = defaultdict(list), {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            fields, pid = stat.read_text().rpartition(")")[2].split(), int(stat.parent.name)
            children[int(fields[1])].append(pid)
            ticks[pid] = sum(map(int, fields[11:15]))
    family = list(roots)
    for pid in family:
        family.extend(children[pid])
    return sum(ticks[pid] for pid in family) / os.sysconf("SC_CLK_TCK")


def seconds_until(condition: Callable[[], object]) -> float:
    start = time.monotonic()
    while not condition():
        if time.monotonic() - start > PATIENCE:
            raise TimeoutError("Airflow made no progress.")
        time.sleep(1)
    return time.monotonic() - start


class Site:
    def __init__(self, release: str, home: Path, server: Postgres, files: int) -> None:
        self.server, self.files = server, files
        self.database = migrated_database(release, server)
        self.airflow = Airflow(release, home, server.url(self.database))
        self.services = ExitStack()
        write_dags(self.airflow, files)

    def query(self, statement: str, *values: Any) -> list[Any]:
        return self.server.query(self.database, statement, *values)

    def await_round(self) -> None:
        """Waits until every DAG has been parsed once more."""
        since = self.query("SELECT now()")[0][0]
        statement = "SELECT count(*) FROM dag WHERE last_parsed_time > %s"
        seconds_until(lambda: self.query(statement, since)[0][0] == self.files)

    def edit(self, file: str, dag_id: str) -> float:
        path = self.airflow.dags / file
        path.write_text(path.read_text().replace('"true"', '"echo changed"'))
        statement = "SELECT 1 FROM serialized_dag WHERE dag_id = %s AND data::text LIKE '%%echo changed%%'"
        return seconds_until(lambda: self.query(statement, dag_id))

    def wait_between_tasks(self) -> float:
        self.airflow.cli("dags", "trigger", "chain")
        statement = "SELECT start_date, end_date FROM task_instance WHERE state = 'success' ORDER BY 1"
        seconds_until(lambda: len(self.query(statement)) == CHAIN_LENGTH)
        times = self.query(statement)
        gaps: list[float] = [(later[0] - earlier[1]).total_seconds() for earlier, later in pairwise(times)]
        return statistics.mean(gaps)

    def steady_state(self, variables: dict[str, Any] | None) -> Steady:
        """Tunes the site and starts it. From the end of one round to the end of the next is exactly one period."""
        if variables:
            done = playbook("tune", **self.airflow.variables, **variables)
            if done.returncode:
                raise RuntimeError(done.stdout)
        processes = self.services.enter_context(self.airflow.services())
        pids = [process.pid for name, process in processes.items() if name != "api-server"]
        self.await_round()
        start, used = time.monotonic(), cpu_seconds(pids)
        with ThreadPoolExecutor(1) as aside:
            imported_edit = aside.submit(self.edit, "commands.py", "importer")
            self.await_round()
            return Steady((cpu_seconds(pids) - used) / (time.monotonic() - start), imported_edit.result())

    def promptness(self) -> Prompt:
        edit = self.edit("edited.py", "edited")
        return Prompt(self.wait_between_tasks(), edit)

    def interval(self) -> str:
        config = self.airflow.home / "airflow.cfg"
        found = re.search(r"^min_file_process_interval = (\d+)", config.read_text(), re.MULTILINE)
        return found[1] if found else "30"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("releases", nargs="*", default=CURRENT)
    parser.add_argument("--files", type=int, default=300)
    arguments = parser.parse_args()
    tuned = [(release, profile) for release in arguments.releases for profile in PROFILES]
    untuned = [(release, "defaults") for release in arguments.releases]
    with ExitStack() as stack:
        server = stack.enter_context(postgres(fsync="off", max_connections="200"))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        sites = {case: Site(case[0], folder / "-".join(case), server, arguments.files) for case in tuned + untuned}
        for site in sites.values():
            stack.enter_context(site.services)
        # Tuned sites mostly sleep and are measured in CPU time, so they share the machine.
        with ThreadPoolExecutor(len(tuned)) as pool:
            steady = dict(
                zip(tuned, pool.map(lambda case: sites[case].steady_state(PROFILES[case[1]]), tuned), strict=True)
            )
        print("| Airflow | Profile | Interval | CPU | Wait | Edit to a DAG file | Edit to an import | Load |")
        prompt = {}
        for case in tuned + untuned:
            if case in untuned:
                steady[case] = sites[case].steady_state(None)
            prompt[case] = sites[case].promptness()
            sites[case].services.close()
            print(
                f"| {case[0]} | {case[1]} | {sites[case].interval()} s | {steady[case].cpu:.1%} "
                f"| {prompt[case].wait:.2f} s | {prompt[case].edit:.0f} s | {steady[case].imported_edit:.0f} s "
                f"| {os.getloadavg()[0]:.1f} |",
                flush=True,
            )
    for release in arguments.releases:
        cpu = steady[release, "auto"].cpu / steady[release, "defaults"].cpu
        wait = prompt[release, "auto"].wait / prompt[release, "low_cpu"].wait
        print(f"{release}: auto has {cpu:.2f} of the defaults' CPU and {wait:.2f} of low_cpu's wait.")


if __name__ == "__main__":
    main()
