import importlib

import yaml

from harness.ansible import playbook

MODULES = """airflow_info airflow_retention_info airflow_log_cleanup airflow_db_cleanup retention_fleet
airflow_db_restore airflow_retention_job"""


def test_the_examples_in_the_module_pages_run(site):
    runs = [site.add_run("billing_daily", days) for days in (70, 50, 40, 1)]
    pages = (
        importlib.import_module(f"ansible_collections.airflow_ops.toolkit.plugins.modules.{name}")
        for name in MODULES.split()
    )
    tasks = [task for page in pages for task in yaml.safe_load(page.EXAMPLES)]
    path = site.home / "examples.yml"
    path.write_text(yaml.safe_dump([{"hosts": "airflow", "gather_facts": False, "tasks": tasks}]))
    site.env["AIRFLOW__CORE__PARALLELISM"] = "7"

    done = playbook(path, **site.variables, retention_archive_dir=site.home / "archive")

    assert done.returncode == 0 and '"value": "7"' in done.stdout, done.stdout
    # Only the role archived, so only the run that it removed came back.
    assert (site.run_ids(), site.files()) == ({runs[2]["id"], runs[3]["id"]}, runs[3]["files"])
    assert len(list(site.home.glob("nightly/*/toolkit.pyz"))) == 1
