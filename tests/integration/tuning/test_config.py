import json
import os
import stat
from pathlib import Path

import pytest

from ansible_collections.airflow_ops.toolkit.plugins.module_utils.errors import ToolkitError
from harness.airflow import Airflow
from harness.releases import CURRENT, OLDER
from harness.servers import mysql

EVERY_RELEASE = [*CURRENT, *(pytest.param(name, marks=pytest.mark.releases) for name in OLDER)]
CONFIG = """\
# Ours since 2019. 100% hand-made.
[core]
# How long a file may take
dag_file_processor_timeout = 50
fernet_key = tLkBdnPRnIUlOxY2Fb3fC8rNKPqHDoQmBOcmvJcWxfE=

[scheduler]
# min_file_process_interval = 0
min_file_process_interval: 30
"""
WORKLOAD = {"files": 500, "cpu_seconds": 80}


def read_by(airflow, *names):
    ask = "import json, sys; from airflow.configuration import conf; print(json.dumps([conf.get(*n.split('.')) for n in sys.argv[1:]]))"  # noqa: E501
    return json.loads(airflow.run("-c", ask, *names).splitlines()[-1])


def row(result, key):
    return next(each for each in result["settings"] if each["option"].endswith("." + key))


@pytest.mark.parametrize("release", EVERY_RELEASE)
def test_each_option_lands_where_the_release_reads_it(release, tmp_path, tune_config, snapshot):
    airflow, path = Airflow(release, tmp_path), tmp_path / "airflow.cfg"
    path.write_text(CONFIG)
    path.chmod(0o640)
    if not os.geteuid():
        os.chown(path, 1234, 4321)
    owner, untouched = (path.stat().st_uid, path.stat().st_gid), snapshot(tmp_path)
    request = {"profile": "low_cpu", "options": {"core.dag_file_processor_timeout": 123, "max_threads": 3}}

    planned = tune_config(airflow, **request, check_mode=True)
    assert snapshot(tmp_path) == untouched
    result = tune_config(airflow, **request)
    assert result == {**planned, "backup_file": result["backup_file"], "file_mark": result["file_mark"]}
    assert result["restart_due"]
    again = tune_config(airflow, **request)
    assert not again["changed"]
    assert again["file_mark"] == result["file_mark"] != planned["file_mark"]

    is_3 = airflow.version >= (3,)
    expected = {
        f"{'dag_processor' if is_3 else 'core'}.dag_file_processor_timeout": "123",
        f"{'dag_processor' if is_3 else 'scheduler'}.min_file_process_interval": "300",
        f"{'dag_processor' if is_3 else 'scheduler'}.parsing_processes": "3",
        "core.min_serialized_dag_update_interval": "300",
        f"{'database' if airflow.version >= (2, 3) else 'core'}.sql_alchemy_pool_size": "25",
        f"scheduler.{'processor_poll_interval' if release == '2.0' else 'scheduler_idle_sleep_time'}": "5",
    }
    assert {each["option"]: each["value"] for each in result["settings"]} == expected
    assert read_by(airflow, *expected) == list(expected.values())

    kept = CONFIG if is_3 else CONFIG.replace("= 50", "= 123").replace(": 30", ": 300")
    lines = iter(path.read_text().splitlines())
    assert all(line in lines for line in kept.splitlines())
    assert ("[core] dag_file_processor_timeout in" in " ".join(result["warnings"])) == is_3
    for file in (path, Path(result["backup_file"])):
        assert (file.stat().st_uid, file.stat().st_gid, stat.S_IMODE(file.stat().st_mode)) == (*owner, 0o640)
    assert Path(result["backup_file"]).read_text() == CONFIG
    assert "tLkBdn" not in str(result)

    # auto takes over what low_cpu wrote. Only releases that age DAGs out hold the interval down.
    auto = tune_config(airflow, profile="auto", workload=WORKLOAD, cpu_budget=0.01)
    assert row(auto, "min_file_process_interval")["value"] == ("300" if release in ("2.7", "2.11", "3.0") else "900")
    assert row(auto, "parsing_processes")["state"] == "kept"
    assert row(auto, "min_serialized_dag_update_interval")["value"] == "30"


def test_a_variable_under_the_former_name_beats_the_file(tmp_path, tune_config):
    airflow = Airflow("2.11", tmp_path, AIRFLOW__CORE__SQL_ALCHEMY_POOL_SIZE="7")
    (tmp_path / "airflow.cfg").write_text("[database]\nsql_alchemy_pool_size = 9\n")
    result = tune_config(airflow, options={"database.sql_alchemy_pool_size": 25})

    pool = row(result, "sql_alchemy_pool_size")
    assert [pool["value"]] == read_by(airflow, pool["option"]) == ["7"]
    assert pool["origin"] == "AIRFLOW__CORE__SQL_ALCHEMY_POOL_SIZE in airflow_env"
    assert len(result["warnings"]) == 1
    assert "has no effect" in result["warnings"][0]
    assert not result["restart_due"]


@pytest.mark.parametrize("place", ["file", "environment"])
def test_a_password_with_at_and_percent_connects_and_stays_hidden(place, tmp_path, postgres, tune_config):
    user = f"tuning_{place}"
    postgres.query("postgres", f"CREATE ROLE {user} LOGIN CONNECTION LIMIT 77 PASSWORD %s", "s3cr@t%x")
    url = postgres.url("postgres", f"{user}:s3cr%40t%25x")
    line = f"sql_alchemy_conn = {url.replace('%', '%%')}\n" * (place == "file")
    airflow = Airflow("2.11", tmp_path, url if place == "environment" else None)
    (tmp_path / "airflow.cfg").write_text(f"[database]\n{line}sql_alchemy_pool_recycle = 1\n")

    result = tune_config(airflow, profile="auto", workload=WORKLOAD, options={"sql_alchemy_pool_recycle": 2})
    assert "of 77 allowed" in row(result, "sql_alchemy_pool_size")["cost"]
    assert row(result, "sql_alchemy_pool_size")["value"] == "5"
    assert f"[database]\n{line}sql_alchemy_pool_recycle = 2\n" in (tmp_path / "airflow.cfg").read_text()

    moved = tune_config(airflow, options={"sql_alchemy_conn": url + "?sslmode=prefer"})
    assert read_by(airflow, "database.sql_alchemy_conn") == [url + "?sslmode=prefer" * (place == "file")]
    assert "s3cr" not in str([result, moved]) + (tmp_path / ".airflow.cfg.tuned.json").read_text()


def test_settings_that_airflow_refuses_replace_nothing(tmp_path, tune_config, snapshot):
    airflow = Airflow("2.11", tmp_path)
    (tmp_path / "airflow.cfg").write_text(CONFIG)
    before = snapshot(tmp_path)
    with pytest.raises(ToolkitError, match=r"Airflow refuses.*default_task_weight_rule"):
        tune_config(airflow, options={"default_task_weight_rule": "sideways"})
    with pytest.raises(ToolkitError, match=r"nearest is scheduler\.parsing_processes"):
        tune_config(airflow, options={"scheduler.parsing_proceses": 2})
    assert snapshot(tmp_path) == before


def test_options_of_providers_commands_and_plugins(tmp_path, tune_config):
    airflow = Airflow("3.4", tmp_path)
    request = {
        "options": {"standard": {"venv_install_method": "pip"}, "core.sql_alchemy_conn_cmd": "printf sqlite:////x.db"},
        "custom_options": {"ours.limits": {"a": "5%"}},
    }
    result = tune_config(airflow, **request)
    assert {each["state"] for each in result["settings"]} == {"changed"}
    names = ("standard.venv_install_method", "database.sql_alchemy_conn", "ours.limits")
    assert read_by(airflow, *names) == ["pip", "sqlite:////x.db", '{"a": "5%"}']
    assert not tune_config(airflow, **request)["changed"]


def test_auto_says_that_it_measured_no_other_bundle(tmp_path, tune_config):
    bundles = [{"name": "git", "classpath": "airflow.providers.git.bundles.git.GitDagBundle", "kwargs": {}}]
    airflow = Airflow("3.4", tmp_path)
    request = {"profile": "auto", "workload": WORKLOAD}
    assert not tune_config(airflow, **request)["warnings"]
    airflow.env["AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_CONFIG_LIST"] = json.dumps(bundles)
    assert "auto measured only" in tune_config(airflow, **request)["warnings"][0]


def test_a_new_file_is_private_and_has_the_keys_that_airflow_would_have_made(tmp_path, tune_config):
    airflow = Airflow("2.11", tmp_path, AIRFLOW__WEBSERVER__SECRET_KEY="shared")
    result = tune_config(airflow, profile="low_cpu")
    (key,) = read_by(airflow, "core.fernet_key")

    assert len(key) == 44
    assert key not in str(result)
    assert "\nsecret_key" not in (tmp_path / "airflow.cfg").read_text()
    assert stat.S_IMODE((tmp_path / "airflow.cfg").stat().st_mode) == 0o600


def test_a_site_with_only_an_environment_file_is_tuned_there(tmp_path, tune_config):
    airflow, path = Airflow("3.4", tmp_path), tmp_path / "services.env"
    own = "# ours\nTOKEN='hunter2'\nAIRFLOW__SCHEDULER__MIN_FILE_PROCESS_INTERVAL=60\n"
    path.write_text(own + 'AIRFLOW__DATABASE__SQL_ALCHEMY_POOL_SIZE="9" # why\n')
    result = tune_config(airflow, str(path), profile="low_cpu")

    assert path.read_text().startswith(own + "AIRFLOW__DATABASE__SQL_ALCHEMY_POOL_SIZE='25' # why\n")
    assert "\nAIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL=300\n" in path.read_text()
    assert result["stale"][0].startswith("AIRFLOW__SCHEDULER__MIN_FILE_PROCESS_INTERVAL is a stale copy")
    assert "hunter2" not in str(result)
    assert not (tmp_path / "airflow.cfg").exists()
    assert not tune_config(airflow, str(path), profile="low_cpu")["changed"]


@pytest.mark.slow
def test_the_connection_limit_of_mysql(tmp_path, tune_config):
    with mysql("--max-connections=900") as server:
        result = tune_config(Airflow("2.11", tmp_path, server.url(server.create())), profile="auto", workload=WORKLOAD)
    assert row(result, "sql_alchemy_pool_size")["value"] == "25"
    assert "of 900 allowed" in row(result, "sql_alchemy_pool_size")["cost"]
