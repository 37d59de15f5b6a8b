"""cleanup.yml and restore.yml as an operator runs them, mistakes included."""

import subprocess
import sys
import time
from pathlib import Path

import pytest

from harness.ansible import module, playbook
from harness.releases import airflow_python
from harness.servers import free_port

PASSWORD, ENCODED = "p@ss%hunter2", "p%40ss%25hunter2"


@pytest.fixture
def filled(site):
    site.add_run("etl", 50, rich=True), site.add_run("etl", 1)
    return site


def with_password(site):
    user = f"user{time.monotonic_ns()}"
    site.sql(f"CREATE ROLE {user} LOGIN SUPERUSER PASSWORD '{PASSWORD}'")
    return site.url.replace("postgres@", f"{user}:{ENCODED}@")


def test_a_password_in_the_file_connects_and_shows_nowhere(filled):
    url = with_password(filled).replace("%", "%%")
    (filled.home / "airflow.cfg").write_text(f"[database]\nsql_alchemy_conn = {url}\n")
    before = filled.rows()
    variables = {
        "airflow_home": filled.home,
        "airflow_python": airflow_python("2.11"),
        "retention_archive_dir": filled.home / "a",
    }

    cleaned = playbook("cleanup", "-vvv", "--diff", **variables)
    restored = playbook("restore", "-vvv", "--diff", **variables)

    assert (cleaned.returncode, restored.returncode) == (0, 0)
    assert (
        "1  task logs" in cleaned.stdout
        and "1  rows of xcom" in cleaned.stdout
        and "Airflow 2.11.2 on" in cleaned.stdout
    )
    assert "{'dags': ['etl'], 'days': 'forever'}" in restored.stdout and filled.rows() == before
    assert "hunter2" not in cleaned.stdout + restored.stdout


def test_a_password_in_the_environment_connects_and_shows_nowhere(filled):
    # A value as short as "1" must not be blanked out of the counts.
    env = {
        "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": with_password(filled),
        "AIRFLOW__CORE__FERNET_KEY": "hunter2",
        "N": "1",
    }
    where = {"airflow_home": filled.home, "airflow_python": airflow_python("3.4"), "airflow_env": env}
    info, logs = module("airflow_info", "-vvv", **where), module("airflow_log_cleanup", "-vvv", **where)
    assert info["database"]["origin"] == "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN in airflow_env"
    assert (info["release"], logs["logs"]) == ("3.4.1", 1)
    assert "hunter2" not in str(info) + str(logs)


def test_a_password_from_ansible_vault_connects_and_shows_nowhere(filled, tmp_path):
    (tmp_path / "key").write_text("key")
    key = ["--vault-password-file", tmp_path / "key"]
    encrypt = [Path(sys.executable).with_name("ansible-vault"), "encrypt_string", *key, with_password(filled)]
    sealed = subprocess.run(encrypt, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True).stdout
    (tmp_path / "vault.yml").write_text(f"airflow_env:\n  AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: {sealed}")
    where = {"airflow_home": filled.home, "airflow_python": airflow_python("2.11")}
    done = playbook("cleanup", "-vvv", *key, "-e", f"@{tmp_path}/vault.yml", **where)
    assert (done.returncode, len(filled.run_ids())) == (0, 1) and "hunter2" not in done.stdout


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda site: {"retention_days": "30d"}, "retention_days must be a whole number"),
        (lambda site: {"retention_day": 90}, "Did you mean retention_days?"),
        (lambda site: {"airflow_home": "/no/such"}, "airflow_home is /no/such"),
        (lambda site: {"airflow_log_dir": site.home}, "wrong folder or an empty mount point"),
        (lambda site: {"airflow_db_url": site.url.rpartition("/")[0] + "/postgres"}, "no Airflow tables"),
        (
            lambda site: {"airflow_db_url": site.url.replace("postgres@", "x:hunter2@")},
            "password authentication failed",
        ),
        (
            lambda site: {"airflow_db_url": site.url.replace("postgres@", "x:a@hunter2@")},
            "Write an @ in the password as %40",
        ),
        (lambda site: {"airflow_db_url": f"postgresql://x:hunter2@127.0.0.1:{free_port()}/x"}, "Connection refused"),
        (
            lambda site: {
                "airflow_db_url": f"mysql://x:hunter2@127.0.0.1:{free_port()}/x",
                "airflow_python": "/usr/bin/python3",
            },
            "Set airflow_python",
        ),
    ],
)
def test_a_mistake_gets_one_clear_message_and_deletes_nothing(filled, mistake, message):
    before = filled.rows(), filled.files()
    done = playbook("cleanup", "-v", **{**filled.variables, **mistake(filled)})
    assert done.returncode == 2 and message in done.stdout
    assert "Traceback" not in done.stdout and "hunter2" not in done.stdout
    assert (filled.rows(), filled.files()) == before


def test_long_work_prints_progress(site):
    for days in range(40, 62):
        site.add_run("etl", days, log=False)
    # The pause outlasts the first slice.
    done = playbook("cleanup", **site.variables, retention_rows_only=True, retention_pause_seconds=10)
    assert "[localhost] rows: 40 removed, 20 of 21 runs" in done.stdout
    assert "21  rows of dag_run" in done.stdout
