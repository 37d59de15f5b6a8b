import json
import re

import pytest

from benchmarks.audit_folders import Audit, dag_file, write
from harness.airflow import Airflow


def test_a_check_run_in_ci_reports_calls_once_per_install_and_writes_nothing(tmp_path):
    airflow = Airflow("2.11", tmp_path / "home")
    write(airflow.dags, {"a.py": dag_file("a", "from airflow.models import Variable\nVariable.get('region', 'eu')")})
    inventory = tmp_path / "hosts.json"
    local = {"ansible_connection": "local", "ansible_python_interpreter": "{{ ansible_playbook_python }}"}
    inventory.write_text(json.dumps({"airflow": {"hosts": {"one": local, "two": local}}}))

    audit = Audit(airflow, "--check", "-i", inventory, dag_audit_fail_on=["variable"], schedule_fail_on=["any"])

    assert not audit.passed
    assert "Over budget: a.py:10: Variable region; Schedule findings" in audit.output
    assert audit.output.count("Measuring: 1 of 1") == 1
    assert re.findall(r"(\w+) +: ok=\d+ +changed=0 .* failed=(\d)", audit.output) == [("one", "1"), ("two", "0")]
    assert sorted(path.name for path in airflow.home.rglob("*")) == ["a.py", "dags"]


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"airflow_dags_dir": "/no/such/folder"}, "The DAG folder /no/such/folder does not exist"),
        ({"dag_audit_timeout": 0}, "timeout must be more than 0"),
        ({"schedule_timezone": "Mars/Olympus"}, "Mars/Olympus"),
        ({"dag_audit_max_calls": 0}, "Airflow finds no file to parse"),
    ],
)
def test_bad_input_fails_with_its_cause(tmp_path, variables, message):
    audit = Audit(Airflow("2.11", tmp_path), **variables)
    assert not audit.passed
    assert message in audit.output
    assert not audit.folder.exists()
