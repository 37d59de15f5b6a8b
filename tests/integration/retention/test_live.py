"""Beside a running scheduler."""

import subprocess
from collections import Counter
from datetime import datetime, timezone
from functools import partial

import pytest

from harness.airflow import Airflow, migrated_database
from harness.ansible import playbook
from harness.history import History
from harness.releases import CURRENT
from harness.servers import wait_until

pytestmark = pytest.mark.slow

DAGS = """
from datetime import datetime
from airflow import DAG
from airflow.operators.python import PythonOperator

def record(run_id, dag):
    with open({record!r}, "a") as file:
        print(dag.dag_id, run_id, file=file)

for name, schedule in [("endless", "@daily"), ("ended", "@daily"), ("once", "@once")]:
    end = datetime(2020, 1, 3) if name == "ended" else None
    with DAG(name, schedule=schedule, start_date=datetime(2020, 1, 1), end_date=end, catchup=True, max_active_runs=1):
        PythonOperator(task_id="work", python_callable=record, depends_on_past=True)
"""


@pytest.mark.parametrize("release", CURRENT)
def test_the_scheduler_repeats_no_run_and_depends_on_past_carries_on(release, postgres, tmp_path):
    database = migrated_database(release, postgres)
    query = partial(postgres.query, database)
    airflow = Airflow(release, tmp_path, postgres.url(database))
    record = tmp_path / "record"
    (airflow.dags / "dags.py").write_text(DAGS.format(record=str(record)))

    def succeeded():
        return Counter(dag_id for (dag_id,) in query("SELECT dag_id FROM dag_run WHERE state = 'success'"))

    with airflow.services():
        wait_until(lambda: not Counter(endless=4, ended=3, once=1) - succeeded(), 240, "the first runs")
        done = playbook("cleanup", **airflow.variables, retention_before=datetime.now(timezone.utc).isoformat())
        assert done.returncode == 0, done.stdout
        after = succeeded()
        assert (after["ended"], after["once"]) == (1, 1)
        assert not list(airflow.logs.glob("dag_id=end*/run_id=scheduled__2020-01-0[12]*"))
        # A changed file makes the scheduler work out every DAG's next run afresh.
        (airflow.dags / "dags.py").write_text(
            DAGS.format(record=str(record)).replace("catchup=", 'tags=["x"], catchup=')
        )
        airflow.cli("dags", "reserialize")
        enough = succeeded()["endless"] + 3
        wait_until(lambda: succeeded()["endless"] >= enough, 120, "more runs")

    assert max(Counter(record.read_text().splitlines()).values()) == 1
    assert query("SELECT dag_id, count(*) FROM dag_run WHERE dag_id <> 'endless' GROUP BY 1 ORDER BY 1") == [
        ("ended", 1),
        ("once", 1),
    ]


PIPELINES = """
from datetime import datetime
from airflow import DAG
from airflow.operators.python import PythonOperator

for number in range(4):
    with DAG(f"pipeline_{number}", schedule=None, start_date=datetime(2020, 1, 1)):
        for task in range(2):
            PythonOperator(task_id=f"step_{task}", python_callable=lambda: None)
"""
CLEAR_AT_RANDOM = """
import os, random, sys, time
from airflow.models import DagBag, DagRun
from airflow.utils.session import create_session

dags, seeded = DagBag().dags, random.Random(1)
print("ready", flush=True)
while not os.path.exists("stop"):
    with create_session() as session:
        # The oldest runs that are left are the ones that the clean-up is at.
        oldest = session.query(DagRun).filter_by(state="success").order_by(DagRun.id)
        run = oldest.offset(seeded.randrange(1500)).first()
        # clear() locks the run first too, but only after its reads, and fails if the run has gone in between.
        there = run and session.query(DagRun.id).filter_by(id=run.id).with_for_update().first()
        cleared = there and dags[run.dag_id].clear(
            start_date=run.execution_date, end_date=run.execution_date, session=session
        )
    if cleared:
        print("cleared", run.id, flush=True)
    time.sleep(seeded.uniform(0.2, 1))
"""


def test_clearing_runs_during_a_backlog_fails_no_task_and_deadlocks_nothing(postgres, tmp_path):
    database = migrated_database("2.11", postgres)
    query = partial(postgres.query, database)
    airflow = Airflow("2.11", tmp_path, postgres.url(database))
    history = History(dags=4, runs=5000, days=300, tasks=2)
    history.write_rows(postgres.url(database))
    history.write_logs(airflow.logs, range(0, 5000, 20))
    query("UPDATE dag SET is_paused = false; UPDATE task_instance SET state = 'success'; ANALYZE")
    (airflow.dags / "dags.py").write_text(PIPELINES)
    airflow.cli("dags", "reserialize")
    command = [airflow.python, "-c", CLEAR_AT_RANDOM]

    with airflow.services() as services:
        with subprocess.Popen(command, env=airflow.environ, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as clearer:
            try:
                next(line for line in clearer.stdout if line == "ready\n")
                done = playbook("cleanup", **airflow.variables)
            finally:
                (tmp_path / "stop").touch()
            cleared = {int(line.split()[1]) for line in clearer.stdout if line.startswith("cleared")}
        assert (done.returncode, clearer.returncode) == (0, 0), done.stdout
        wait_until(
            lambda: not query("SELECT 1 FROM dag_run WHERE state IN ('queued', 'running')"), 240, "the cleared runs"
        )
        assert services["scheduler"].poll() is None

    tasks = "FROM dag_run r JOIN task_instance t USING (dag_id, run_id) WHERE r.id = ANY(%s)"
    assert len(cleared) >= 3
    assert query(f"SELECT t.state, count(*) {tasks} GROUP BY 1", list(cleared)) == [("success", 2 * len(cleared))]
    assert query("SELECT deadlocks FROM pg_stat_database WHERE datname = current_database()") == [(0,)]
    assert query("SELECT count(*) FROM dag_run")[0][0] < 2200
