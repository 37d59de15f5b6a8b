"""Calls the jobs under a real Airflow without Ansible, whose start-up would be most of each test's time."""

import json
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta

import pytest

from ansible_collections.airflow_ops.toolkit.plugins.module_utils import worker
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.install.location import Location
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.schedule.backfill import backfill
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.schedule.info import schedule_info
from harness import ROOT
from harness.releases import CURRENT, OLDER

ALL_RELEASES = [*CURRENT, *(pytest.param(name, marks=pytest.mark.releases) for name in OLDER if name != "2.0")]
PRELUDE = f"""
import json, sys
sys.path.insert(0, {str(ROOT / "collections")!r})
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.errors import ToolkitError
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.install.install import Install
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.install.location import Location
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.probes.schedules import pace, timetables, zones
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.schedule.info import schedule_info
"""
WHAT_IFS = """
install, answers = Install(Location()), {}
for name, request in json.loads(sys.argv[1]).items():
    try:
        answers[name] = schedule_info(install, request)
    except ToolkitError as error:
        answers[name] = str(error)
print(json.dumps(answers))
"""


def inside(airflow, script, argument=None):
    return json.loads(airflow.run("-c", PRELUDE + script, json.dumps(argument)).splitlines()[-1])


def what_ifs(airflow, requests):
    """By name, the answer or the message of the refusal. One process, so Airflow is imported once."""
    return inside(airflow, WHAT_IFS, requests)


def _run(airflow, job, request):
    return worker.run(Location(str(airflow.home), str(airflow.python), env=airflow.env), job, request)


def info(airflow, **request):
    return _run(airflow, schedule_info, request)


def backfilled(airflow, dag_id, start, end, **options):
    request = {"reset": False, "max_runs": 100, "confirm": False, "wait": True, "check_mode": False, **options}
    result = {"resume": None}
    while "resume" in result:
        result = _run(airflow, backfill, {"dag_id": dag_id, "start": start, "end": end, **request, **result})
    return result


def column(answer, name="fires", zone="utc"):
    return [run[zone][name] for run in answer["runs"]]


def deploy(airflow, file="dags.py", task="EmptyOperator(task_id='only')", **dags):
    """Each DAG is given as the source of its arguments."""
    old = airflow.version < (2, 4)
    package = "airflow.providers.standard.operators" if airflow.version >= (3,) else "airflow.operators"
    empty = "dummy import DummyOperator as EmptyOperator" if old else "empty import EmptyOperator"
    lines = ["from datetime import timedelta", "from pendulum import datetime, now", "from airflow import DAG"]
    lines += [f"from {package}.{empty}", f"from {package}.bash import BashOperator"]
    for dag_id, arguments in dags.items():
        arguments = arguments.replace("schedule=", "schedule_interval=") if old else arguments
        lines += [f"with DAG({dag_id!r}, {arguments}) as {dag_id}:", f"    {task}"]
    (airflow.dags / file).write_text("\n".join(lines) + "\n")


def register(airflow):
    if airflow.version >= (2, 3):
        airflow.cli("dags", "reserialize")
    else:
        airflow.run("-c", "from airflow.models import DagBag; DagBag().sync_to_db()")


def sql(airflow, statement, *values):
    with closing(sqlite3.connect(airflow.home / "airflow.db")) as connection, connection:
        return connection.execute(statement, values).fetchall()


def add_run(airflow, dag_id, date, state="success", run_type="scheduled"):
    """A run of a daily DAG, with the data interval of the release's default timetable."""
    start = datetime.fromisoformat(date)
    end = start if airflow.version >= (3,) else start + timedelta(days=1)
    start, end = (f"{moment:%Y-%m-%d %H:%M:%S.%f}" for moment in (start, end))
    row = {"dag_id": dag_id, "run_id": f"{run_type}__{date}", "state": state, "run_type": run_type}
    row.update(data_interval_start=start, data_interval_end=end, end_date=end, log_template_id=1, clear_number=0)
    row.update(logical_date=start, execution_date=start, run_after=end)
    known = {name for _, name, *_ in sql(airflow, "PRAGMA table_info(dag_run)")}
    row = {name: value for name, value in row.items() if name in known}
    sql(airflow, f"INSERT INTO dag_run ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", *row.values())
