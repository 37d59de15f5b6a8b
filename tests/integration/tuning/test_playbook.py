import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import yaml

from ansible_collections.airflow_ops.toolkit.plugins.modules import airflow_config, airflow_ignore
from harness.airflow import Airflow
from harness.ansible import playbook
from tests.support.host import put_on_path

# Stands in for systemd: it knows every unit, and logs each restart.
SYSTEMCTL = """\
case $1 in
  show) printf 'LoadState=loaded\\nActiveState=active\\n' ;;
  restart) echo "begin $2 $(id -u)" >> {log}; sleep 0.3; echo "end $2" >> {log}; [ "$2" != broken ] ;;
esac
"""


def test_a_dry_run_a_real_run_and_a_second_run(tmp_path, write, dag_source, snapshot):
    airflow = Airflow("2.11", tmp_path)
    write(airflow.dags, {f"d{n}.py": dag_source(f"d{n}") for n in range(3)} | {"util.py": "# airflow dag\n"})
    variables = {
        **airflow.variables,
        "airflowignore_apply_proposals": True,
        "scheduler_tuning_cpu_budget": 0.001,
        "scheduler_tuning_options": {"smtp": {"smtp_password": "hunter2"}},
    }
    before = snapshot(tmp_path)
    dry = playbook("tune", "--check", "--diff", "-vvv", **variables)
    assert "changed=2 " in dry.stdout, dry.stdout
    assert "+[scheduler] min_file_process_interval = 300" in dry.stdout
    assert "a round of 3 files takes" in dry.stdout
    assert "hunter2" not in dry.stdout
    assert snapshot(tmp_path) == before

    real = playbook("tune", **variables)
    assert "A restart is due" in real.stdout, real.stdout
    text = (tmp_path / "airflow.cfg").read_text()
    assert text.startswith("# Created by airflow_ops.toolkit")
    assert "[scheduler]\nmin_file_process_interval = 300\n" in text
    assert "util" in (airflow.dags / ".airflowignore").read_text()

    after = snapshot(tmp_path)
    again = playbook("tune", **variables)
    assert "changed=0 " in again.stdout
    assert "restart" not in again.stdout
    assert snapshot(tmp_path) == after


@pytest.fixture
def fleet(monkeypatch):
    """Runs tune.yml on two hosts, as another user where that is possible. Returns the output and the restarts."""
    with tempfile.TemporaryDirectory() as name:
        folder, hosts = Path(name), {}
        folder.chmod(0o755)
        log = folder / "restarts"
        put_on_path(monkeypatch, folder / "systemctl", SYSTEMCTL.format(log=log))
        for host in ("one", "two"):
            airflow = Airflow("2.11", folder / host)
            airflow.dags.rmdir()
            hosts[host] = {**airflow.variables, "scheduler_tuning_env_file": str(airflow.home / "tuning.env")}
        # The first host answers last, as a busy one would.
        hosts["one"]["ansible_connection"] = "{{ lookup('pipe', 'sleep 0.1; echo local') }}"
        shared = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
        # The checkout, and the Airflow in it, may be out of another user's reach.
        as_nobody = ["sudo", "-u", "nobody", airflow.python, "-c", "import yaml"]
        if not os.geteuid() and shutil.which("sudo") and not subprocess.run(as_nobody, cwd="/").returncode:
            shared.update(airflow_user="nobody", ansible_python_interpreter=str(airflow.python.resolve()))
            shared.update(ansible_remote_tmp=str(folder / "one" / "tmp"))
            for host in hosts:
                shutil.chown(folder / host, "nobody")
        else:
            shared.update(scheduler_tuning_restart_become=False)

        def run(*arguments, services):
            for host, own in hosts.items():
                own["scheduler_tuning_services"] = ",".join(services).replace("{}", host)
            (folder / "hosts.json").write_text(json.dumps({"airflow": {"hosts": hosts, "vars": shared}}))
            log.write_text("")
            settings = {"scheduler_tuning_profile": "low_cpu", "scheduler_tuning_service_manager": "systemd"}
            done = playbook("tune", "-i", folder / "hosts.json", *arguments, **settings)
            return done, log.read_text().splitlines()

        run.folder, run.user = folder, shared.get("airflow_user")
        yield run


def test_services_restart_in_inventory_order_and_only_after_a_change(fleet):
    done, restarts = fleet(services=["{}-a", "{}-b"])
    assert not done.returncode, done.stdout
    units = ["one-a", "one-b", "two-a", "two-b"]
    assert restarts == [line for unit in units for line in (f"begin {unit} {os.geteuid()}", f"end {unit}")]
    written = fleet.folder / "two" / "tuning.env"
    assert "\nAIRFLOW__SCHEDULER__MIN_FILE_PROCESS_INTERVAL=300\n" in written.read_text()
    assert written.owner() == (fleet.user or fleet.folder.owner())

    written.unlink()
    done, restarts = fleet(services=["{}-a"])
    assert (done.returncode, restarts[1:]) == (0, ["end two-a"])

    done, restarts = fleet(services=["{}-a"])
    assert (done.returncode, restarts) == (0, [])


def test_a_host_restarts_for_a_shared_file_that_another_host_changed(fleet):
    shared = ["--forks", "1", "-e", f"scheduler_tuning_env_file={fleet.folder}/one/tuning.env"]
    done, restarts = fleet(*shared, services=["{}"])
    assert [line for line in restarts if line.startswith("end")] == ["end one", "end two"], done.stdout


@pytest.mark.slow
def test_a_dry_run_restarts_nothing_and_a_failed_restart_spares_the_next_host(fleet):
    done, restarts = fleet("--check", services=["broken"])
    assert (done.returncode, restarts) == (0, [])
    done, restarts = fleet(services=["{}-a", "broken"])
    assert done.returncode
    assert [line for line in restarts if line.startswith("end")] == ["end one-a", "end broken"]


@pytest.mark.slow
def test_the_examples_run(tmp_path):
    airflow = Airflow("3.4", tmp_path)
    tasks = [task for module in (airflow_ignore, airflow_config) for task in yaml.safe_load(module.EXAMPLES)]
    (tmp_path / "play.json").write_text(json.dumps([{"hosts": "airflow", "gather_facts": False, "tasks": tasks}]))
    done = playbook(tmp_path / "play.json", **airflow.variables)
    assert not done.returncode, done.stdout
    assert "dag_file_processor_timeout = 120" in (tmp_path / "airflow.cfg").read_text()
    assert "/tests\n*_scratch.py\n" in (airflow.dags / ".airflowignore").read_text()
