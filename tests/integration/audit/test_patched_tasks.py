import sqlite3
import subprocess
from contextlib import closing

import pytest

from benchmarks.audit_folders import Audit, realistic, with_data_libraries, write
from harness.airflow import on_sqlite
from harness.releases import CURRENT
from harness.servers import wait_until


@pytest.mark.slow
@pytest.mark.parametrize("release", CURRENT)
def test_the_patch_cuts_parse_time_fivefold_and_the_tasks_still_run(release, tmp_path):
    airflow = with_data_libraries(on_sqlite(release, tmp_path))
    write(airflow.dags, realistic(2, "@once"))
    # The DAG folder is a subfolder of its repository.
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)

    before = Audit(airflow)
    subprocess.run(["git", "apply", before.patch], cwd=airflow.dags, check=True)
    after = Audit(airflow, dag_audit_max_calls=0, dag_audit_fail_on=["import"])

    assert after.passed, after.output
    assert before.report["totals"]["seconds"] >= 5 * after.report["totals"]["seconds"]
    assert after.patch.read_bytes() == b""

    def finished():
        with closing(sqlite3.connect(tmp_path / "airflow.db", timeout=30)) as database:
            return [row[0] for row in database.execute("SELECT state FROM dag_run WHERE end_date IS NOT NULL")]

    with airflow.services():
        wait_until(lambda: len(finished()) == 2, 400, "both runs")
    assert finished() == ["success", "success"]
    logs = [path.read_text() for path in airflow.logs.glob("dag_id=*/*/task_id=publish/*.log")]
    assert ["total 42" in log for log in logs] == [True, True]
