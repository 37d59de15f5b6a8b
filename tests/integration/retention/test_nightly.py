import fcntl
import json
import os
import re
import shlex
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from aiosmtpd.controller import Controller

from harness.ansible import module, playbook
from harness.releases import airflow_python
from harness.servers import free_port
from tests.support.host import put_on_path
from tests.support.site import ago


class Inbox(list):
    async def handle_DATA(self, server, session, envelope):
        self.append(envelope)
        return "250 OK"


@pytest.fixture
def inbox(site):
    mails, port = Inbox(), free_port()
    server = Controller(mails, hostname="127.0.0.1", port=port)
    server.start()
    site.env.update(
        AIRFLOW__SMTP__SMTP_HOST="127.0.0.1", AIRFLOW__SMTP__SMTP_PORT=port, AIRFLOW__SMTP__SMTP_STARTTLS=False
    )
    yield mails
    server.stop()


def start(command, *arguments):
    return subprocess.run([*command, *arguments], env={}, cwd="/", capture_output=True, text=True)


def metrics(site):
    return dict(
        re.findall(r'^airflow_retention_(\w+)\{install="default"\} (\S+)$', (site.home / "af.prom").read_text(), re.M)
    )


@pytest.mark.skipif(os.path.isdir("/run/systemd/system"), reason="would enable a timer on this machine")
def test_the_timer_cleans_reports_and_can_be_removed(site, inbox):
    _, fresh = site.add_run("etl", 50), site.add_run("etl", 1)
    units, folder = site.home / "units", site.home / "50% $odd 'name"
    units.mkdir()
    variables = {
        **site.variables,
        "airflow_python": airflow_python("2.11"),
        "ansible_become": False,
        "retention_nightly": 1395,
        "retention_nightly_timer": "systemd",
        "retention_nightly_unit_dir": units,
        "retention_nightly_dir": folder,
        "retention_nightly_email": "ops@example.com",
        "retention_nightly_metrics_file": site.home / "af.prom",
    }
    assert "changed=2" in playbook("nightly", "--check", **variables).stdout and not folder.exists()
    assert "changed=2" in playbook("nightly", **variables).stdout
    assert "changed=0" in playbook("nightly", **variables).stdout
    service, timer = sorted(units.iterdir())
    if shutil.which("systemd-analyze"):
        verified = subprocess.run(["systemd-analyze", "verify", service, timer], capture_output=True, text=True)
        assert (verified.returncode, verified.stderr) == (0, "")
    assert "OnCalendar=*-*-* 23:15:00" in timer.read_text()
    # Nothing may confine the job more than the play that checked it.
    assert re.findall(r"^(\w+)=", service.read_text().partition("[Service]")[2], re.M) == [
        "Type",
        "User",
        "ExecStart",
        "Nice",
    ]
    command = shlex.split(re.search("ExecStart=(.*)", service.read_text())[1].replace("%%", "%").replace("$$", "$"))
    assert stat.S_IMODE(os.stat(command[2]).st_mode) == 0o600

    assert "Would remove" in start(command, "--check").stdout and len(site.run_ids()) == 2
    with open(command[2]) as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert "still running" in start(command).stdout and len(site.run_ids()) == 2
    assert start(command).returncode == 0
    assert (site.run_ids(), site.files(), inbox) == ({fresh["id"]}, fresh["files"], [])
    success = metrics(site)
    assert [success[name] for name in ("removed_logs", "removed_rows", "backlog_runs", "last_run_success")] == [
        "1",
        "2",
        "0",
        "1",
    ]

    shutil.rmtree(site.logs / "dag_id=etl")
    assert start(command).returncode == 1
    assert inbox[0].rcpt_tos == ["ops@example.com"] and b"No log of the recent runs" in inbox[0].content
    assert metrics(site)["last_run_success"] == "0"
    assert metrics(site)["last_success_timestamp_seconds"] == success["last_success_timestamp_seconds"]

    assert playbook("nightly", **variables, retention_nightly_remove=True).returncode == 0
    assert list(units.iterdir()) == list(folder.iterdir()) == []


# Stands in for a running systemd with one timer, and logs what it is told to change.
SYSTEMCTL = """\
cd "$(dirname "$0")"
case $1 in
  show) echo LoadState=loaded; [ -e started ] && echo ActiveState=active || echo ActiveState=inactive; exit ;;
  is-enabled) [ -e enabled ] && echo enabled; exit ;;
  start) touch started ;;
  stop) rm started ;;
  enable) touch enabled ;;
  disable) rm enabled ;;
esac
echo "$1" >> told
"""


def test_a_timer_is_stopped_and_forgotten_before_systemd_reads_its_new_time(tmp_path, monkeypatch):
    put_on_path(monkeypatch, tmp_path / "systemctl", SYSTEMCTL)

    def told(hour, **variables):
        job = {"name": "job", "has_systemd": True, "user": "airflow", "exec_start": "true", "hour": hour, "minute": 0}
        role = {"import_role": {"name": "airflow_ops.toolkit.retention", "tasks_from": "systemd"}}
        (tmp_path / "play.json").write_text(json.dumps([{"hosts": "airflow", "gather_facts": False, "tasks": [role]}]))
        (tmp_path / "told").write_text("")
        variables.update(__retention_job=job, retention_nightly_unit_dir=tmp_path, ansible_become=False)
        done = playbook(tmp_path / "play.json", **variables)
        assert not done.returncode, done.stdout
        return (tmp_path / "told").read_text().split()

    assert told(2) == ["daemon-reload", "enable", "start"]
    assert told(2) == []
    assert told(4) == ["stop", "disable", "daemon-reload", "enable", "start"]
    assert told(4, retention_nightly_remove=True) == ["stop", "disable"]


def test_the_job_finds_a_settings_command_that_the_play_found(site, monkeypatch):
    site.add_run("etl", 50), site.add_run("etl", 1)
    put_on_path(monkeypatch, site.home / "print-url", f"printf %s '{site.url}'")
    (site.home / "airflow.cfg").write_text("[database]\nsql_alchemy_conn_cmd = print-url\n")
    where = {"airflow_home": site.home, "airflow_python": airflow_python("2.11")}
    done = start(module("airflow_retention_job", **where, host="one", folder=site.home / "job")["command"])
    assert (done.returncode, len(site.run_ids())) == (0, 1), done.stdout


def test_a_job_that_cannot_take_its_lock_names_the_cause_and_sends_mail(site, inbox):
    site.add_run("etl", 50), site.add_run("etl", 1)
    job = {**site.variables, "host": "one", "folder": site.home / "job", "email": "ops@example.com"}
    python, program, settings = module("airflow_retention_job", **job)["command"]
    # A pipe can be read but not opened for update, even by root, like a file on a disk that has turned read-only.
    command = [python, program, "/dev/stdin"]
    done = subprocess.run(command, input=Path(settings).read_text(), capture_output=True, text=True)
    assert (done.returncode, done.stderr, len(site.run_ids())) == (1, "", 2)
    assert "not seekable" in done.stdout and [mail.rcpt_tos for mail in inbox] == [["ops@example.com"]]


@pytest.fixture
def crontab(site, monkeypatch):
    """A file that stands in for the crontab of whoever runs the tests."""
    table = site.home / "table"
    script = f'for last; do :; done\nif [ "$last" = -l ]; then cat {table}; else cp "$last" {table}; fi'
    put_on_path(monkeypatch, site.home / "bin/crontab", script)
    return table


def test_cron_gets_a_line_that_a_shell_can_run(site, crontab):
    site.add_run("etl", 50), site.add_run("etl", 1)
    variables = {**site.variables, "retention_nightly_timer": "cron", "retention_nightly_dir": site.home / "50% off"}
    installed = playbook("nightly", **variables, retention_nightly=True)
    assert installed.returncode == 0 and "rows older than 30 days. To try" in installed.stdout
    line = crontab.read_text().splitlines()[-1]
    assert line.startswith("30 2 * * * ") and not re.search(r"(?<!\\)%", line)
    assert start(["/bin/sh", "-c", line.split(" ", 5)[5].replace("\\%", "%")]).returncode == 0
    assert len(site.run_ids()) == 1
    assert playbook("cleanup", **variables, retention_nightly_remove=True).returncode == 0
    assert crontab.read_text().strip() == ""


def test_a_one_off_clean_up_does_not_become_the_nightly_policy(site, crontab):
    site.add_run("etl", 10), site.add_run("etl", 1)
    job = {"retention_nightly": True, "retention_nightly_timer": "cron", "retention_nightly_dir": site.home / "job"}
    local = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
    inventory = site.home / "hosts.json"
    hosts = {"one": {**local, **job, "retention_days": 60}}
    inventory.write_text(json.dumps({"airflow": {"hosts": hosts}}, default=str))

    def days_after(name, **extra):
        done = playbook(name, "-i", inventory, **site.variables, **extra)
        assert not done.returncode, done.stdout
        (settings,) = site.home.glob("job/*/job.json")
        return int(json.loads(settings.read_text())["options"]["days"]), "for this run only" in done.stdout

    assert (days_after("cleanup"), len(site.run_ids())) == ((60, False), 2)
    assert (days_after("cleanup", retention_days=7), len(site.run_ids())) == ((60, True), 1)
    assert days_after("cleanup", retention_days=20, retention_nightly=True) == (20, False)
    assert days_after("nightly", retention_days=40) == (40, False)


def test_a_worker_that_was_down_catches_up_by_sweeping(site):
    old, fresh = site.add_run("etl", 50), site.add_run("etl", 1)
    job = {**site.variables, "host": "worker", "folder": site.home / "job", "one_of_several": True, "trims": False}
    command = module("airflow_retention_job", **job)["command"]
    site.clean_rows(rows_only=True)
    os.utime((site.logs / min(old["files"])).parents[1], (ago(50).timestamp(),) * 2)
    waiting = site.add_run("etl", 60)

    assert "1  orphan logs" in start(command).stdout

    assert (site.files(), site.run_ids()) == (fresh["files"], {waiting["id"], fresh["id"]})
    site.env["AIRFLOW__LOGGING__LOG_FILENAME_TEMPLATE"] = "{dag_id}_{run_id}_{task_id}.log"
    assert "Run cleanup.yml from a controller" in module("airflow_retention_job", **job)["msg"]
