"""status.yml, the first thing that a newcomer runs."""

import pytest

from harness.ansible import playbook
from harness.releases import airflow_python


@pytest.fixture
def status(site):
    site.add_run("etl", 50), site.add_run("etl", 1)
    site.write_daily_dag()

    def run(**variables):
        done = playbook("status", **{**site.variables, "airflow_python": airflow_python("2.11"), **variables})
        assert not done.returncode and "changed=0 " in done.stdout, done.stdout
        return done.stdout

    return run


def test_it_shows_what_would_go_and_suggests_only_a_dry_run(site, status):
    before = site.rows(), site.files()
    shown = status(retention_days=40)
    assert "default: Airflow 2.11" in shown and "Tables: " in shown and "1  task logs" in shown
    assert 'airflow_ops.toolkit.cleanup --check"' in shown
    assert (site.rows(), site.files()) == before


def test_settings_are_compared_even_where_they_could_not_be_written(status):
    shown = status(scheduler_tuning_env_file="/no/such/folder/airflow.env", scheduler_tuning_cpu_budget=0.001)
    assert "min_file_process_interval is 30; auto is 300" in shown
