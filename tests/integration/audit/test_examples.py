"""Airflow's own example DAGs get no finding but those that its source bears out."""

import pytest

from benchmarks.audit_folders import Audit, write
from harness.airflow import on_sqlite

NO_NETWORK = """\
import sys

def refuse(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        open(__file__ + ".refused", "w").close()
        raise OSError("This test has no network.")

sys.addaudithook(refuse)
"""
# DAG() expands a dataset alias in the database, and SubDagOperator looks up its pool there.
QUERIES = {
    "2.11": {"example_dataset_alias.py", "example_dataset_alias_with_no_taskflow.py", "example_subdag_operator.py"},
    "3.4": set(),
}
# These load a library that the parser has not. Whether that reaches the threshold depends on the machine.
LOADS = {
    "2.11": {"example_dag_decorator.py": "httpx"},
    "3.4": {
        "example_dag_decorator.py": "httpx",
        "tutorial_objectstorage.py": "requests",
        "example_retry_policy.py": "requests",
    },
}


@pytest.mark.parametrize("release", QUERIES)
def test_the_example_dags_get_no_false_finding(release, tmp_path):
    # This setting also loads the plugins that two of the examples need.
    airflow = on_sqlite(release, tmp_path, AIRFLOW__CORE__LOAD_EXAMPLES="True")
    write(tmp_path, {"config/airflow_local_settings.py": NO_NETWORK})
    examples = next(airflow.python.parents[1].glob("lib/*/site-packages/airflow/example_dags"))

    audit = Audit(airflow, airflow_dags_dir=examples, dag_audit_patch=False, dag_audit_schedules=False)

    assert audit.passed, audit.output
    assert audit.report["totals"]["dags"] > 60
    findings = [(name, finding) for name, file in audit.files.items() for finding in file["findings"]]
    assert {name for name, finding in findings if finding["kind"] == "database"} == QUERIES[release]
    others = [(name, finding["message"]) for name, finding in findings if finding["kind"] != "database"]
    assert [
        (name, text) for name, text in others if name not in LOADS[release] or LOADS[release][name] not in text
    ] == []
    assert audit.report["splits"] == []
    assert not list(tmp_path.glob("config/*.refused"))
