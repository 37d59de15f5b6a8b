"""The molecule scenarios, on servers that these tests start."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness import ROOT
from harness.ansible import playbook
from harness.releases import airflow_python, environment, interpreter
from harness.servers import free_port
from harness.ssh import SSHD, sshd
from tests.support.site import files_in


def molecule(inventory, *arguments):
    env = {
        **os.environ,
        "TOOLKIT_INVENTORY": str(inventory),
        "MOLECULE_EPHEMERAL_DIRECTORY": f"{inventory}.state",
        "NO_COLOR": "1",
    }
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
    command = ["molecule", "--base-config", ".config/molecule/config.yml", *arguments]
    return subprocess.run(
        command,
        cwd=ROOT,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def test_check_converge_idempotence_and_verify(site):
    site.add_run("etl", 50, rich=True)
    fresh = site.add_run("etl", 1)
    host = {**site.variables, "airflow_python": str(airflow_python("2.11")), "ansible_connection": "local"}
    host["ansible_python_interpreter"] = sys.executable
    (site.home / "hosts.json").write_text(json.dumps({"airflow": {"hosts": {"one": host}}}))
    done = molecule(site.home / "hosts.json", "test")
    assert done.returncode == 0, done.stdout
    assert site.run_ids() == {fresh["id"]}


@pytest.fixture(scope="module")
def over_ssh(open_folder):
    if not SSHD:
        pytest.skip("needs OpenSSH's server")
    # As beside an Airflow in a container. Unlike the checkout, any user can reach it.
    python = environment(
        open_folder / "venv", interpreter("3.11", "3.12", "3.13", "3.10"), "sqlalchemy", "psycopg2-binary"
    )
    with sshd() as variables:
        user = {"airflow_user": "nobody"} if os.geteuid() == 0 else {}
        yield {**variables, **user, "ansible_python_interpreter": str(python)}


class Fleet:
    """w1 has a disk of its own; w2 and w3 share a volume."""

    def __init__(self, site, variables):
        self.site, self.own, self.inventory = site, site.home / "own", site.home / "hosts.json"
        for dag in range(8):
            site.add_run(f"dag{dag}", 50), site.add_run(f"dag{dag}", 40)
        shutil.copytree(site.logs, self.own)
        if "airflow_user" in variables:
            subprocess.run(["chown", "-R", "nobody", site.logs, self.own], check=True)
        self.variables = {**variables, "airflow_db_url": site.url}
        self.hosts = {
            name: {"airflow_log_dir": str(self.own if name == "w1" else site.logs)} for name in ("w1", "w2", "w3")
        }

    def write(self, group="workers"):
        self.inventory.write_text(json.dumps({group: {"hosts": self.hosts, "vars": self.variables}}))
        return self.inventory

    def converge(self, *arguments):
        return molecule(self.write(), "converge", "-s", "fleet", "--", *arguments)

    def left(self):
        return len(files_in(self.own)), len(self.site.files()), len(self.site.run_ids())


@pytest.fixture
def fleet(site, over_ssh):
    return Fleet(site, over_ssh)


def test_rows_wait_for_a_host_that_is_left_out_or_down_or_yet_to_come(fleet):
    done = fleet.converge("--limit", "w2,w3")
    assert done.returncode == 0 and "All rows are held back: w1 is not in this play." in done.stdout, done.stdout
    assert done.stdout.count("changed: [w") == 2 and fleet.left() == (16, 8, 16)

    fleet.hosts["w3"]["ansible_port"] = free_port()
    done = fleet.converge()
    assert done.returncode != 0 and "held back: w3 failed or is unreachable" in done.stdout
    assert fleet.left() == (8, 8, 16)

    del fleet.hosts["w3"]["ansible_port"]
    done = fleet.converge("-e", "batch=1")
    assert done.returncode == 0 and done.stdout.count("default: 0 logs, 8 runs") == 1
    assert fleet.left() == (8, 8, 8)


def test_check_mode_counts_a_shared_volume_once_and_the_real_run_agrees(fleet):
    assert "default: 16 logs, 8 runs" in fleet.converge("--check", "-e", "batch=2").stdout
    done = molecule(fleet.write(), "test", "-s", "fleet")
    assert done.returncode == 0 and done.stdout.count("default: 16 logs, 8 runs") == 2, done.stdout
    assert fleet.left() == (8, 8, 8)


def test_hosts_that_do_not_keep_in_step_are_refused_or_made_to(fleet, monkeypatch):
    monkeypatch.setenv("ANSIBLE_STRATEGY", "free")
    done = fleet.converge()
    assert done.returncode and "Set strategy: linear" in done.stdout
    assert fleet.left() == (16, 16, 16)
    assert playbook("cleanup", "-i", fleet.write("airflow")).returncode == 0
    assert fleet.left() == (8, 8, 8)


@pytest.mark.skipif(os.geteuid() != 0, reason="becomes another user")
def test_airflow_user_wins_over_the_inventorys_become_user(fleet):
    fleet.variables.update(ansible_become=True, ansible_become_user="root")
    done = playbook("cleanup", "-i", fleet.write("airflow"), retention_archive_dir=fleet.own / "archive")
    assert not done.returncode, done.stdout
    assert (fleet.own / "archive").owner() == "nobody"


def test_two_databases_are_an_error_until_they_are_named_as_installs(fleet, new_site):
    other = new_site("3.4")
    other.add_run("x", 50), other.add_run("x", 1)
    subprocess.run(["chmod", "-R", "a+rwX", other.logs], check=True)
    fleet.hosts["w3"] = {"airflow_db_url": other.url, "airflow_log_dir": str(other.logs)}
    # A new worker with nothing in its folder yet is no reason to stop.
    shutil.rmtree(fleet.own), fleet.own.mkdir()

    done = playbook("cleanup", "-i", fleet.write("airflow"))
    assert done.returncode == 2 and "use different databases" in done.stdout
    assert (fleet.left(), len(other.files())) == ((0, 16, 16), 2)

    fleet.hosts["w3"]["airflow_install"] = "other"
    done = playbook("cleanup", "-i", fleet.write("airflow"))
    assert done.returncode == 0, done.stdout
    assert (fleet.left(), len(other.files()), len(other.run_ids())) == ((0, 8, 8), 1, 1)
