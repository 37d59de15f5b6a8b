import yaml

from ansible_collections.airflow_ops.toolkit.plugins.modules import (
    airflow_backfill,
    airflow_dag_audit,
    airflow_schedule_info,
)
from harness.airflow import on_sqlite
from harness.ansible import playbook
from tests.integration.schedule.asking import deploy


def test_the_examples_of_the_modules_that_parse_dags_run(tmp_path):
    airflow = on_sqlite("2.11", tmp_path)
    deploy(airflow, example="schedule='@daily', start_date=datetime(2021, 1, 1), catchup=False")
    tasks = [
        task
        for page in (airflow_backfill, airflow_schedule_info, airflow_dag_audit)
        for task in yaml.safe_load(page.EXAMPLES)
    ]
    tasks.append({"debug": {"msg": "{{ backfill.summary + what_if.summary }}"}})
    path = tmp_path / "examples.yml"
    path.write_text(yaml.safe_dump([{"hosts": "airflow", "gather_facts": False, "tasks": tasks}]))

    done = playbook(path, **airflow.variables)

    assert done.returncode == 0, done.stdout
    assert "4 logical dates" in done.stdout and "2022-04-03 10:00 +10:00" in done.stdout
    assert "parses 1 file" in done.stdout
