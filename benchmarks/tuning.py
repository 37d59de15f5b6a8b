"""Steady CPU, the wait between tasks, and the time for an edit to show: defaults, `low_cpu` and `auto`."""

from __future__ import annotations

import argparse
import os
import statistics
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

from harness.airflow import Airflow, migrated_database
from harness.ansible import playbook
from harness.releases import CURRENT
from harness.servers import Postgres, postgres

SIDES: dict[str, dict[str, Any] | None] = {
    "auto": {"airflowignore_apply_proposals": True},
    "low_cpu": {"scheduler_tuning_profile": "low_cpu", "airflowignore_propose": False},
    "defaults": None,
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


class Result(NamedTuple):
    interval: str
    cpu: float
    wait: float
    edit: float
    imported_edit: float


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
        gaps: list[float] = [(later[0] - earlier[1]).total_seconds() for earlier, later in zip(times, times[1:])]
        return statistics.mean(gaps)

    def interval(self) -> str:
        section = "dag_processor" if self.airflow.version >= (3,) else "scheduler"
        return self.airflow.cli("config", "get-value", section, "min_file_process_interval").split()[-1]


def measure(site: Site, variables: dict[str, Any] | None, machine: threading.Lock) -> Result:
    """Sides idle side by side, but take turns at whatever is busy or is timed by the clock."""
    with ExitStack() as services, ExitStack() as turn, ThreadPoolExecutor(1) as aside:
        turn.enter_context(machine)
        if variables is not None:
            done = playbook("tune", **site.airflow.variables, **variables)
            if done.returncode:
                raise RuntimeError(done.stdout)
        interval = site.interval()
        processes = services.enter_context(site.airflow.services())
        pids = [process.pid for name, process in processes.items() if name != "api-server"]
        site.await_round()
        if variables is not None:
            turn.close()
        # From the end of one round to the end of the next is exactly one period of the steady state.
        start, used = time.monotonic(), cpu_seconds(pids)
        imported_edit = aside.submit(site.edit, "commands.py", "importer")
        site.await_round()
        cpu = (cpu_seconds(pids) - used) / (time.monotonic() - start)
        if variables is not None:
            turn.enter_context(machine)
        edit, wait = site.edit("edited.py", "edited"), site.wait_between_tasks()
        return Result(interval, cpu, wait, edit, imported_edit.result())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("releases", nargs="*", default=CURRENT[::-1])
    parser.add_argument("--files", type=int, default=300)
    arguments = parser.parse_args()
    cases = [(release, side) for side in SIDES for release in arguments.releases]
    machine = threading.Lock()

    def run(site: Site, release: str, side: str) -> Result:
        result = measure(site, SIDES[side], machine)
        print(
            f"| {release} | {side} | {result.interval} s | {result.cpu:.1%} | {result.wait:.2f} s "
            f"| {result.edit:.0f} s | {result.imported_edit:.0f} s | {os.getloadavg()[1]:.1f} |",
            flush=True,
        )
        return result

    print("| Airflow | Profile | Interval | CPU of a core | Wait | Edit to a DAG file | Edit to an import | Load |")
    with ExitStack() as stack:
        server = stack.enter_context(postgres(fsync="off", max_connections="200"))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        pool = stack.enter_context(ThreadPoolExecutor(len(cases)))
        running = {
            case: pool.submit(run, Site(case[0], folder / "-".join(case), server, arguments.files), *case)
            for case in cases
        }
        results = {case: future.result() for case, future in running.items()}
    for release in arguments.releases:
        auto, low_cpu, defaults = (results[release, side] for side in SIDES)
        print(
            f"{release}: auto takes {auto.cpu / defaults.cpu:.2f} of the defaults' CPU (target 0.20) "
            f"and {auto.wait / low_cpu.wait:.2f} of low_cpu's wait (target 0.50)."
        )


if __name__ == "__main__":
    main()
