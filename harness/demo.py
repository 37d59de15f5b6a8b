"""Builds the demo's Airflow afresh: a few real runs, weeks of generated history, and DAG files with common faults."""

from __future__ import annotations

import json
import shutil
import sqlite3
from contextlib import closing

from . import SANDBOX
from .airflow import on_sqlite
from .history import History
from .servers import wait_until

HOME = SANDBOX / "demo"

_SALES = """\
from datetime import datetime

from airflow import DAG
from airflow.operators.python import PythonOperator

with DAG("sales", schedule="@daily", start_date=datetime(2024, 1, 1), end_date=datetime(2024, 1, 2), catchup=True):
    PythonOperator(task_id="load", python_callable=lambda: print("loaded"))
"""
_REPORT = """\
from datetime import datetime

import boto3
from airflow import DAG
from airflow.models import Variable
from airflow.operators.python import PythonOperator

BUCKET = Variable.get("report_bucket", default_var="reports")


def describe():
    print(BUCKET, boto3.__version__)


with DAG("report", schedule="0 6 * * *", start_date=datetime(2024, 1, 1), catchup=True, is_paused_upon_creation=True):
    PythonOperator(task_id="describe", python_callable=describe)
"""
_PIPELINE = """\
import pendulum
from airflow import DAG
from airflow.operators.empty import EmptyOperator

with DAG("pipeline_{}", schedule=None, start_date=pendulum.datetime(2024, 1, 1), is_paused_upon_creation=True):
    EmptyOperator(task_id="step_0")
"""
_HELPER = '"""Helpers for Airflow DAG files. It defines no DAG, yet Airflow parses it."""\n\nimport boto3\n'


def main() -> None:
    shutil.rmtree(HOME, ignore_errors=True)
    airflow = on_sqlite("2.11", HOME)
    (airflow.dags / "sales.py").write_text(_SALES)

    def successes() -> int:
        with closing(sqlite3.connect(HOME / "airflow.db", timeout=30)) as database:
            return len(database.execute("SELECT id FROM dag_run WHERE state = 'success'").fetchall())

    with airflow.services():
        wait_until(lambda: successes() == 2, 150, "the scheduler to run the sales DAG twice")
    history = History(dags=8, runs=24 * 42, days=42, tasks=2)
    history.write_rows(f"sqlite:///{HOME}/airflow.db")
    history.write_logs(airflow.logs)
    files = {"report.py": _REPORT, "helpers.py": _HELPER}
    files.update({f"pipeline_{number}.py": _PIPELINE.format(number) for number in range(history.dags)})
    for name, text in files.items():
        (airflow.dags / name).write_text(text)
    print(json.dumps(airflow.variables))


if __name__ == "__main__":
    main()
