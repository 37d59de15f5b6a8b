"""How long a what-if takes, and what checking schedules adds to the audit.

scripts/bench schedule [what-if|audit ...] [--dags 1000] [--rounds 1] [--release 2.11 ...]
"""

from __future__ import annotations

import argparse
import os
import random
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.audit_folders import HEAD, Audit, write
from harness.airflow import Airflow, on_sqlite
from harness.ansible import playbook
from harness.releases import CURRENT

_WHAT_IFS: tuple[dict[str, object], ...] = (
    {"schedule_cron": "10 * * * *", "schedule_start": "2022-05-29 14:30 UTC"},
    {"schedule_cron": "30 2 * * 1-5", "schedule_start": "2019-01-01 Australia/Melbourne", "schedule_count": 100},
    {"schedule_cron": "90m", "schedule_start": "2024-01-01", "schedule_timezone": "Europe/Paris"},
)
_ZONES = ("UTC", "UTC", "UTC", "Europe/Paris", "America/Chicago", "Australia/Melbourne")
_DAG = """{head}from datetime import datetime, timedelta


@task
def step(number):
    return number


with DAG("dag_{number}", schedule={schedule}, start_date={start}, catchup={catchup}):
    for number in range({tasks}):
        step.override(task_id=f"step_{{number}}")(number)
"""


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """Elapsed seconds, and the CPU seconds of the processes that it started."""
    started, cpu = time.monotonic(), sum(os.times()[2:4])
    work()
    return time.monotonic() - started, sum(os.times()[2:4]) - cpu


def varied(count: int) -> dict[str, str]:
    """Files that are cheap to parse, with many different schedules and every kind of mistake."""
    rng, files = random.Random(7), {}
    for number in range(count):
        minute, hour = rng.choice([0, 0, 0, 15, 30, 45, rng.randrange(60)]), rng.randrange(24)
        crons = ["@daily", "@hourly", *[f"{minute} {hour} * * *"] * 5, f"{minute} * * * *", f"{minute} {hour} * * 1-5"]
        crons += [
            f"{minute} {hour} 1 * *",
            f"{minute} */{rng.choice([2, 4, 6])} * * *",
            f"*/{rng.choice([5, 15])} * * * *",
        ]
        day = f"{rng.randint(2021, 2025)}, {rng.randint(1, 12)}, {rng.randint(1, 28)}"
        starts = [f"pendulum.datetime({day}, tz={rng.choice(_ZONES)!r})", f"datetime({day})", "pendulum.now()"]
        files[f"team_{number % 20}/dag_{number}.py"] = _DAG.format(
            head=HEAD,
            number=number,
            schedule=rng.choice([*map(repr, crons), f"timedelta(hours={rng.choice([1, 6, 24])})", "None"]),
            start=rng.choices(starts, [80, 19, 1])[0],
            catchup=rng.random() < 0.2,
            tasks=rng.randint(3, 12),
        )
    return files


def what_if(release: str, home: Path, options: argparse.Namespace) -> str:
    airflow = Airflow(release, home)

    def ask(variables: dict[str, object]) -> None:
        playbook("schedule", **airflow.variables, **variables).check_returncode()

    times = [timed(partial(ask, variables)) for _ in range(options.rounds) for variables in _WHAT_IFS]
    seconds, cpu = zip(*times, strict=True)
    return f"median {statistics.median(seconds):.1f} s, slowest {max(seconds):.1f} s (at most {max(cpu):.1f} CPU s)"


def audit(release: str, home: Path, options: argparse.Namespace) -> str:
    airflow = on_sqlite(release, home, AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION="True")
    write(airflow.dags, varied(options.dags))

    def run(schedules: bool) -> None:
        done = Audit(airflow, dag_audit_schedules=schedules, schedule_timezone="Europe/Paris")
        if not done.passed or (schedules and done.report["schedules"]["dags"] != options.dags):
            raise RuntimeError(done.output)

    rounds = [(*timed(partial(run, False)), *timed(partial(run, True))) for _ in range(options.rounds)]
    without, cpu_without, checking, cpu_checking = map(statistics.median, zip(*rounds, strict=True))
    return (
        f"{options.dags:,} DAGs; without schedules {without:.1f} s ({cpu_without:.1f} CPU s), with {checking:.1f} s "
        f"({cpu_checking:.1f} CPU s); adds {checking / without - 1:.0%} ({cpu_checking / cpu_without - 1:.0%} CPU)"
    )


def main() -> None:
    parts = {"what-if": what_if, "audit": audit}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=" or ".join(parts))
    parser.add_argument("--dags", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--release", nargs="+", default=CURRENT)
    options = parser.parse_args()
    for part in options.parts or parts:
        for release in options.release:
            with tempfile.TemporaryDirectory() as home:
                print(f"{part}, Airflow {release}: {parts[part](release, Path(home), options)}", flush=True)


if __name__ == "__main__":
    main()
