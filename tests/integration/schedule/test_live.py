"""Predictions against the runs that a live scheduler and a backfill then create."""

import random
from datetime import datetime, timedelta, timezone

import pytest

from harness.airflow import Airflow, migrated_database
from harness.releases import CURRENT
from harness.servers import wait_until
from tests.integration.schedule.asking import backfilled, deploy, info, register, what_ifs

pytestmark = pytest.mark.slow

CHANGES = [
    ("Australia/Melbourne", datetime(2022, 4, 3, 3)),
    ("Australia/Melbourne", datetime(2022, 10, 2, 2)),
    ("America/Chicago", datetime(2024, 3, 10, 2)),
    ("America/Chicago", datetime(2024, 11, 3, 2)),
    ("Europe/London", datetime(2023, 3, 26, 1)),
    ("Australia/Lord_Howe", datetime(2023, 4, 2, 2)),
]
RANDOM = random.Random(2024)


def random_schedule(zone, change):
    """A what-if with a handful of runs on either side of the change, and the same as a DAG's arguments."""
    minute = RANDOM.choice([0, 15, 30, 59])
    cron, hours = RANDOM.choice(
        [
            (f"{minute} {RANDOM.randint(1, 2)} * * *", 50),
            (f"{minute} 1-3 * * *", 25),
            (f"{minute} */2 * * *", 6),
            (f"{minute} * * * *", 3),
            ("*/40 * * * *", 2),
            (f"timedelta(hours={RANDOM.choice([7, 24])})", 30),
        ]
    )
    start, end = (change + timedelta(minutes=sign * (hours * 60 + RANDOM.randrange(60))) for sign in (-1, 1))
    dates = (f"datetime{(*moment.timetuple()[:5],)}"[:-1] + f", tz={zone!r})" for moment in (start, end))
    schedule = cron if "delta" in cron else repr(cron)
    request = {"cron": cron, "start": str(start), "end": str(end), "dag_timezone": zone, "catchup": True, "count": 99}
    return request, "schedule={}, start_date={}, end_date={}, catchup=True".format(schedule, *dates)


SCHEDULED = {f"scheduled_{number}": random_schedule(*change) for number, change in enumerate(CHANGES * 2)}
BACKFILLED = {f"backfilled_{number}": random_schedule(*change) for number, change in enumerate(CHANGES[1:4])}
UNPAUSED = "schedule='0 3 * * *', start_date=datetime(2024, 1, 1, tz='Asia/Tokyo'), catchup=False"


@pytest.fixture(scope="module", params=CURRENT)
def site(request, postgres, tmp_path_factory):
    database = migrated_database(request.param, postgres)
    airflow = Airflow(request.param, tmp_path_factory.mktemp("home"), postgres.url(database))
    deploy(airflow, unpaused=UNPAUSED, **{name: source for name, (_, source) in SCHEDULED.items()})
    paused = {name: f"{source}, is_paused_upon_creation=True" for name, (_, source) in BACKFILLED.items()}
    deploy(airflow, "paused.py", **paused)
    command = f"echo {{{{ ds }}}} >> {airflow.home}/ran; test -e {airflow.home}/ok"
    task = f"BashOperator(task_id='only', bash_command={command!r})"
    deploy(airflow, "flaky.py", task, flaky="schedule='0 0 29 2 *', start_date=datetime(2012, 1, 1), catchup=False")
    register(airflow)
    airflow.predicted = info(airflow, dag_id="unpaused", count=1)

    def runs(dag_id):
        date, due = (
            ("logical_date", "run_after") if airflow.version >= (3,) else ("execution_date", "data_interval_end")
        )
        columns = f"{due}, {date}, data_interval_start, data_interval_end"
        rows = postgres.query(database, f"SELECT {columns} FROM dag_run WHERE dag_id = %s ORDER BY 2", dag_id)
        return [[f"{moment.astimezone(timezone.utc):%Y-%m-%d %H:%M}" for moment in row] for row in rows]

    airflow.runs = runs
    airflow.query = lambda statement: postgres.query(database, statement)
    with airflow.services():
        yield airflow


def rows(answer):
    return [list(run["utc"].values()) for run in answer["runs"]]


def test_the_scheduler_creates_the_predicted_runs(site):
    predicted = what_ifs(site, {name: request for name, (request, _) in SCHEDULED.items()})
    owing = "SELECT 1 FROM dag WHERE dag_id LIKE 'scheduled%' AND next_dagrun IS NOT NULL"
    wait_until(lambda: not site.query(owing) and site.runs("unpaused"), 150, "the scheduler to catch up")
    assert min(len(answer["runs"]) for answer in predicted.values()) >= 2
    assert {name: site.runs(name) for name in SCHEDULED} == {name: rows(answer) for name, answer in predicted.items()}
    assert site.runs("unpaused") == rows(site.predicted)


@pytest.mark.parametrize("dag_id", BACKFILLED)
def test_a_backfill_creates_the_listed_runs(site, dag_id):
    request = BACKFILLED[dag_id][0]
    result = backfilled(site, dag_id, request["start"], request["end"], timezone=request["dag_timezone"])
    listed = [run["logical_date"][:16].replace("T", " ") for run in result["runs"]]
    assert not result.get("failed") and len(listed) >= 2
    assert [run[1] for run in site.runs(dag_id)] == listed


def test_a_failure_is_reported_and_a_reset_runs_it_again(site):
    leap_days = ("flaky", "2012-01-01", "2016-12-31")
    failed = backfilled(site, *leap_days)
    assert failed["failed"] and "2 failed" in failed["msg"] and "2012-02-29 00:00" in failed["msg"]

    (site.home / "ok").touch()
    result = backfilled(site, *leap_days, reset=True)
    assert not result.get("failed"), result["msg"]
    assert [(run["action"], run["outcome"]) for run in result["runs"]] == [("rerun", "success")] * 2
    ran = (site.home / "ran").read_text().split()
    assert (ran.count("2016-02-29"), ran.count("2012-02-29")) == (2, 2)
