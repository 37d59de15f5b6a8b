"""The usual first mistakes, made over SSH. Each gets one clear message, and the password shows nowhere."""

import json
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from harness.ansible import playbook
from harness.releases import airflow_python
from harness.servers import free_port
from harness.ssh import SSHD, sshd

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not SSHD, reason="needs sshd")]

PASSWORD = "planted-Tr0ub4dor"


class Host:
    def __init__(self, site, address, folder):
        self.site, self.address, self.folder = site, address, folder
        self.url = site.url.replace("postgres@", f"newcomer:{PASSWORD}@")
        self.env_file = self.environment("services.env", self.url)

    def environment(self, name, url):
        path = self.folder / name
        path.write_text(f"AIRFLOW__DATABASE__SQL_ALCHEMY_CONN={url}\nAIRFLOW__CORE__LOAD_EXAMPLES=False\n")
        path.chmod(0o600)
        return str(path)

    def play(self, name, *arguments, **changes):
        variables = {
            **self.address,
            "ansible_python_interpreter": sys.executable,
            "airflow_home": str(self.site.home),
            "airflow_python": str(airflow_python("2.11")),
            "airflow_env_file": self.env_file,
            **changes,
        }
        inventory = self.folder / f"hosts{threading.get_ident()}.json"
        given = {name: value for name, value in variables.items() if value is not None}
        inventory.write_text(json.dumps({"airflow": {"hosts": {"far": given}}}))
        done = playbook(name, "-i", inventory, "--diff", *arguments)
        inventory.unlink()
        assert PASSWORD not in done.stdout and "Traceback" not in done.stdout, done.stdout
        return done


@pytest.fixture
def host(site, tmp_path):
    site.add_run("etl", 50, rich=True), site.add_run("etl", 1)
    if not site.sql("SELECT 1 FROM pg_roles WHERE rolname = 'newcomer'"):
        site.sql(f"CREATE ROLE newcomer LOGIN PASSWORD '{PASSWORD}'")
    site.sql("GRANT SELECT, UPDATE, DELETE, INSERT ON ALL TABLES IN SCHEMA public TO newcomer")
    with sshd() as address:
        yield Host(site, address, tmp_path)


@contextmanager
def command_lines():
    seen, done = set(), threading.Event()

    def watch():
        while not done.wait(0.02):
            for path in Path("/proc").glob("[0-9]*/cmdline"):
                with suppress(OSError):
                    seen.add(path.read_bytes().decode(errors="replace"))

    with ThreadPoolExecutor(1) as pool:
        pool.submit(watch)
        try:
            yield seen
        finally:
            done.set()


def test_each_mistake_is_named_and_deletes_nothing(host, tmp_path):
    (tmp_path / "empty").mkdir()
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    down = host.environment("down.env", re.sub(r":\d+/", f":{free_port()}/", host.url))
    mistakes = {
        "airflow_home is /no/such/home": {"airflow_home": "/no/such/home"},
        "No database is set in": {"airflow_env_file": None},
        "password authentication failed": {"airflow_db_url": host.url.replace(PASSWORD, PASSWORD + "x")},
        "Write an @ in the password as %40": {"airflow_db_url": host.url.replace(PASSWORD, f"x@{PASSWORD}")},
        "Connection refused": {"airflow_env_file": down},
        "wrong folder or an empty mount point": {"airflow_log_dir": str(tmp_path / "empty")},
        "SQLAlchemy is not installed in": {"airflow_python": str(tmp_path / "bare/bin/python")},
        "Check airflow_python": {"airflow_python": "/no/such/python"},
    }
    before = host.site.rows(), host.site.files()
    with ThreadPoolExecutor(2) as pool:
        plays = list(pool.map(lambda changes: host.play("cleanup", "-vvv", **changes), mistakes.values()))
    for message, done in zip(mistakes, plays, strict=True):
        assert done.returncode and message in done.stdout.rpartition("TASK [")[2], done.stdout
    assert (host.site.rows(), host.site.files()) == before


def test_the_password_reaches_no_output_command_line_or_open_file(host, tmp_path):
    home = host.site.home
    host.site.write_daily_dag()
    (home / "airflow.cfg").write_text(f"[database]\nsql_alchemy_conn = {host.url}\n")
    (home / "airflow.cfg").chmod(0o600)
    given = {
        "airflow_db_url": host.url,
        "retention_archive_dir": str(home / "archive"),
        "airflowignore_patterns": ["scratch"],
        "scheduler_tuning_options": {"smtp.smtp_password": PASSWORD},
        "dag_audit_report_dir": str(home / "reports"),
        "schedule_dag_id": "daily",
    }
    with command_lines() as seen:
        for name in ("status", "site", "restore", "audit", "schedule"):
            done = host.play(name, "-vvv", **given)
            assert not done.returncode, done.stdout
    assert any("import serve" in line for line in seen) and not any(PASSWORD in line for line in seen)
    holders = [path for path in home.rglob("*") if path.is_file() and PASSWORD.encode() in path.read_bytes()]
    assert {(path.name.split(".")[0], path.stat().st_mode & 0o777) for path in holders} == {("airflow", 0o600)}
