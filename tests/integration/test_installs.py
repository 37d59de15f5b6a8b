"""The collection as users get it, outside the checkout, on the oldest and the newest ansible-core."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness import ROOT, SANDBOX
from harness.releases import airflow_python, environment, interpreter

pytestmark = pytest.mark.slow

CORES = {"2.16": ("3.10", "3.11"), "2.22": ("3.13", "3.14")}
ROLES = {
    "status": {},
    "retention": {"retention_days": 45},
    "airflowignore": {"airflowignore_patterns": ["scratch"]},
    "scheduler_tuning": {"scheduler_tuning_profile": "low_cpu", "scheduler_tuning_options": {"parallelism": 2022}},
    "dag_audit": {},
    "schedule": {"schedule_cron": "@daily", "schedule_start": "2022-01-01"},
    "backfill": {"backfill_dag_id": "daily", "backfill_start": "2024-01-01", "backfill_end": "2024-01-04"},
}


def run(*command, cwd, **env):
    clean = {name: value for name, value in os.environ.items() if not name.startswith(("ANSIBLE", "PYTHONPATH"))}
    done = subprocess.run(
        command, cwd=cwd, env={**clean, **env}, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr[-3000:]
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of what is in the checkout now, with a tarball and a wheel built from it beside it."""
    folder = tmp_path_factory.mktemp("built") / "source"
    for name in run("git", "ls-files", "-coz", "--exclude-standard", cwd=ROOT).split("\0")[:-1]:
        if os.path.lexists(ROOT / name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    run("git", "init", "-qb", "main", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "Copy", cwd=folder)
    run(Path(sys.executable).with_name("ansible-galaxy"), "collection", "build", "--output-path", "..", cwd=folder)
    run("uv", "build", "--quiet", "--out-dir", "..", cwd=folder)
    return folder


class Controller:
    def __init__(self, core, how, source, folder):
        self.folder = folder
        python = environment(SANDBOX / "ansible" / core, interpreter(*CORES[core]), f"ansible-core=={core}.*", "libcst")
        self.bin = python.parent
        self.env = {"ANSIBLE_HOME": str(folder / "home"), "ANSIBLE_COLLECTIONS_PATH": str(folder / "collections")}
        if how == "wheel":
            run(
                "uv",
                "pip",
                "install",
                "-q",
                "--no-deps",
                "--python",
                python,
                "--target",
                "site",
                *source.parent.glob("*.whl"),
                cwd=folder,
            )
            self.env["PYTHONPATH"] = str(folder / "site")
        else:
            (folder / "requirements.yml").write_text(
                json.dumps({"collections": [{"name": f"file://{source}", "type": "git"}]})
            )
            wanted = {
                "tarball": source.parent.glob("airflow_ops-toolkit-*.tar.gz"),
                "git": [f"git+file://{source}"],
                "requirements": ["-r", "requirements.yml"],
            }
            self.run("ansible-galaxy", "collection", "install", "--no-deps", *wanted[how])

    def run(self, program, *arguments):
        return run(self.bin / program, *arguments, cwd=self.folder, **self.env)

    def play(self, site, *arguments, **variables):
        host = {
            **site.variables,
            "airflow_python": str(airflow_python("2.11")),
            "ansible_connection": "local",
            **variables,
        }
        host["ansible_python_interpreter"] = "{{ ansible_playbook_python }}"
        (self.folder / "hosts.json").write_text(json.dumps({"airflow": {"hosts": {"one": host}}}))
        return self.run("ansible-playbook", "-i", "hosts.json", *arguments)


@pytest.mark.parametrize("core", CORES)
@pytest.mark.parametrize("how", ["tarball", "git", "requirements", "wheel"])
def test_the_main_job_works_however_it_was_installed(core, how, source, site, tmp_path):
    site.add_run("etl", 50, rich=True)
    fresh = site.add_run("etl", 1)
    site.url = site.url.replace("postgres@", "postgres:hunter2@")
    output = Controller(core, how, source, tmp_path).play(
        site, "airflow_ops.toolkit.cleanup", "-vvv", airflow_env={"N": "1", "AIRFLOW__CORE__FERNET_KEY": "hunter2"}
    )
    assert (site.run_ids(), site.files()) == ({fresh["id"]}, fresh["files"])
    assert "1  task logs" in output and "hunter2" not in output


@pytest.mark.parametrize("core", CORES)
def test_each_role_works_from_someone_elses_playbook(core, source, site, tmp_path):
    site.add_run("etl", 50), site.add_run("etl", 1)
    site.write_daily_dag()
    site.env.update(AIRFLOW__CORE__LOAD_EXAMPLES="False", AIRFLOW__CORE__EXECUTOR="LocalExecutor")
    tasks = [
        {
            "include_role": {"name": f"airflow_ops.toolkit.{role}", "apply": {"check_mode": role == "backfill"}},
            "vars": variables,
        }
        for role, variables in ROLES.items()
    ]
    (tmp_path / "theirs.json").write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": tasks}]))
    assert set(ROLES) == {path.name for path in (ROOT / "roles").iterdir()}

    output = Controller(core, "tarball", source, tmp_path).play(site, "theirs.json")

    assert "hosts.json airflow_ops.toolkit.cleanup --check" in output and len(site.run_ids()) == 1
    assert "scratch" in (site.home / "dags/.airflowignore").read_text()
    assert "min_file_process_interval = 300" in (site.home / "airflow.cfg").read_text()
    assert "daily.py" in (tmp_path / "reports/report.json").read_text()
    assert "2022-01-02 00:00" in output and "2024-01-04 00:00" in output


def test_every_module_passes_validate_modules(source, tmp_path):
    import ansible_test

    controller = Controller("2.16", "tarball", source, tmp_path)
    installed = tmp_path / "collections/ansible_collections/airflow_ops/toolkit"
    validate = Path(ansible_test.__file__).parent / "_util/controller/sanity/validate-modules/validate.py"
    modules = sorted(str(path.relative_to(installed)) for path in installed.glob("plugins/modules/*.py"))
    arguments = ["--arg-spec", "--collection", "ansible_collections/airflow_ops/toolkit", *modules]
    run(sys.executable, validate, *arguments, cwd=installed, **controller.env)
    pages = json.loads(
        run(
            Path(sys.executable).with_name("ansible-doc"),
            "--json",
            *(f"airflow_ops.toolkit.{Path(path).stem}" for path in modules),
            cwd=tmp_path,
            **controller.env,
        )
    )
    assert len(pages) == len(modules) > 10 and all(page["examples"] and page["return"] for page in pages.values())
