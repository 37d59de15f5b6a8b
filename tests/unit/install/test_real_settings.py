"""The installed Airflow is the judge of what its settings are."""

import json

import pytest

from ansible_collections.airflow_ops.toolkit.plugins.module_utils import worker
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.install.info import describe_install
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.install.location import Location
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.install.secrets import MASK
from harness.airflow import Airflow
from harness.releases import CURRENT, OLDER

CONFIG = """\
[DEFAULT]
parallelism = 11
[core]
sql_alchemy_conn = sqlite:///$AIRFLOW_HOME/core.db
sql_alchemy_pool_size: 7
dags_folder = ${AIRFLOW_HOME}/my dags # not a comment
Default_Timezone = Europe/Paris
[database]
sql_alchemy_conn_cmd = printf sqlite:////tmp/p%%40ss.db
[logging]
log_filename_template = {{ ti.dag_id }}/{%% if true %%}x{%% endif %%}/{{ ts }}.log
[scheduler]
max_threads = 9
processor_poll_interval = 4
min_file_process_interval = 77
"""
ASK = """
import json, sys
from airflow.configuration import conf
print(json.dumps({name: conf.get(*name.rsplit(".", 1), fallback=None) for name in json.loads(sys.argv[1])}))
"""


@pytest.mark.parametrize("release", [*CURRENT, *(pytest.param(name, marks=pytest.mark.releases) for name in OLDER)])
def test_every_setting_is_what_airflow_reads(release, tmp_path):
    airflow = Airflow(release, tmp_path, AIRFLOW__SCHEDULER__DAG_DIR_LIST_INTERVAL="123")
    (tmp_path / "airflow.cfg").write_text(CONFIG)
    info = worker.run(Location(str(tmp_path), str(airflow.python), env=airflow.env), describe_install, {})

    ours = {name: each["value"] for name, each in info["settings"].items() if MASK not in (each["value"] or "")}
    ours = {name: value for name, value in ours.items() if name.islower() and value is not None}
    database = "database.sql_alchemy_conn" if airflow.version >= (2, 3) else "core.sql_alchemy_conn"
    ours[database] = info["database"]["url"]
    theirs = json.loads(airflow.run("-c", ASK, json.dumps(list(ours))).splitlines()[-1])

    assert len(ours) > 150
    assert {name: (value, theirs[name]) for name, value in ours.items() if (theirs[name] or "") != value} == {}
    assert info["release"].startswith(release + ".")
