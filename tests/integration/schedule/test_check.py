"""The check of a whole install, and one deployed DAG."""

from datetime import datetime, timedelta, timezone

import pytest

from ansible_collections.airflow_ops.toolkit.plugins.module_utils.errors import ToolkitError
from harness.airflow import Airflow, on_sqlite
from harness.ansible import playbook
from harness.releases import CURRENT
from tests.integration.schedule.asking import ALL_RELEASES, add_run, column, deploy, info, register, sql
from tests.integration.schedule.mistakes import plant

TODAY = datetime.now(timezone.utc).date()


@pytest.mark.parametrize("release", ALL_RELEASES)
def test_each_mistake_is_found_on_its_line_and_nothing_else(release, tmp_path):
    airflow = Airflow(release, tmp_path)
    expected = plant(airflow)
    before = set(tmp_path.rglob("*"))
    result = info(airflow, timezone="Australia/Melbourne")

    assert {(each["kind"], each["file"], each["line"], tuple(each["dags"])) for each in result["findings"]} == expected
    assert all(each["fix"] for each in result["findings"])
    assert (result["heat_map"][10][0], result["heat_map"][17][10], result["heat_map"][17][11]) == (3, 2, 0)
    assert (result["peaks"][0]["time"], result["peaks"][0]["tasks"]) == ("10:00", 3)
    assert "never" not in str(result["peaks"])
    assert {path.name for path in set(tmp_path.rglob("*")) - before} <= {"webserver_config.py", "unittests.cfg"}


def test_findings_fail_the_play_when_asked(tmp_path):
    airflow = Airflow("2.11", tmp_path)
    deploy(airflow, implied="start_date=now(), catchup=False", daily="start_date=datetime(2024, 1, 1), catchup=False")
    done = playbook("schedule", "-e", "schedule_fail_on=moving_start,naive_date", **airflow.variables)
    assert done.returncode == 2
    assert "dags.py:6 (implied): The start date moves" in done.stdout
    assert "dags.py:8 (daily): No schedule is given. That means daily here, and never on Airflow 3." in done.stdout
    assert "set to fail the play: 1 moving_start." in done.stdout


@pytest.mark.releases
def test_airflow_2_0_has_no_timetables(tmp_path):
    with pytest.raises(ToolkitError, match=r"needs Airflow 2\.2"):
        info(Airflow("2.0", tmp_path))


@pytest.fixture(scope="module", params=CURRENT)
def deployed(request, tmp_path_factory):
    airflow = on_sqlite(request.param, tmp_path_factory.mktemp("home"))
    daily = "schedule='@daily', start_date=datetime(2024, 1, 1), catchup=True"
    deploy(airflow, behind=daily, nearly=daily, running=daily, moving="schedule='@daily', start_date=now()")
    deploy(airflow, "elsewhere.py", elsewhere="schedule='0 6 * * *', start_date=datetime(2090, 1, 1, tz='Asia/Tokyo')")
    register(airflow)
    (airflow.dags / "elsewhere.py").unlink()
    sql(airflow, "UPDATE dag SET is_paused = 1 WHERE dag_id IN ('behind', 'nearly')")
    add_run(airflow, "behind", "2024-03-01")
    add_run(airflow, "behind", "2024-06-01", run_type="manual")
    add_run(airflow, "nearly", str(TODAY - timedelta(days=5)))
    return airflow


def test_only_a_paused_dag_that_is_far_behind_floods(deployed):
    result = info(deployed)
    (flood,) = (each for each in result["findings"] if each["kind"] == "catchup_flood")
    assert flood["dags"] == ["behind"] and "back to 2024-03-02" in flood["message"]
    assert result["peaks"][0]["dags"] == ["running"]


def test_a_deployed_dag_carries_on_from_its_last_scheduled_run(deployed):
    answer = info(deployed, dag_id="behind", count=2)
    assert column(answer, "logical_date") == ["2024-03-02 00:00", "2024-03-03 00:00"]
    owed = (datetime.now(timezone.utc).date() - datetime(2024, 3, 2).date()).days + (deployed.version >= (3,))
    assert answer["runs_on_unpausing"] == {"runs": owed, "exact": True}
    assert any(note.startswith("The DAG is paused.") for note in answer["notes"])


def test_a_moving_start_date_is_flagged_and_no_run_is_promised(deployed):
    answer = info(deployed, dag_id="moving")
    assert (answer["runs"], answer["certain"]) == ([], False)
    assert ("no run comes due" in answer["notes"][0]) == (deployed.version < (3,))
    assert "DAG version" in answer["notes"][0]


def test_a_dag_whose_file_is_on_another_host_is_read_from_the_database(deployed):
    assert column(info(deployed, dag_id="elsewhere"), "logical_date", "local")[0] == "2090-01-01 06:00"


SITE_PLUGIN = """
from datetime import timedelta
from airflow.plugins_manager import AirflowPlugin
from airflow.timetables.base import DagRunInfo, DataInterval, Timetable

class Fortnightly(Timetable):
    def infer_manual_data_interval(self, run_after):
        return DataInterval.exact(run_after)

    def next_dagrun_info(self, *, last_automated_data_interval, restriction):
        assert restriction.catchup
        start = last_automated_data_interval.end if last_automated_data_interval else restriction.earliest
        return DagRunInfo.interval(start, start + timedelta(days=14))

class Plugin(AirflowPlugin):
    name, timetables = "site", [Fortnightly]
"""


def test_a_sites_own_timetable(tmp_path):
    airflow = Airflow("2.11", tmp_path)
    (tmp_path / "plugins").mkdir()
    (tmp_path / "plugins" / "fortnightly.py").write_text(SITE_PLUGIN)
    deploy(airflow, own="schedule=__import__('fortnightly').Fortnightly(), start_date=datetime(2024, 1, 1)")
    answer = info(airflow, dag_id="own", count=2, unpause="2024-03-01")
    assert (column(answer), answer["runs_on_unpausing"]["runs"]) == (["2024-01-15 00:00", "2024-01-29 00:00"], 4)


def test_a_dag_that_no_database_knows_and_one_that_is_hidden(tmp_path):
    airflow = Airflow("2.11", tmp_path)
    deploy(airflow, sales="schedule='@daily', start_date=datetime(2090, 1, 1)")
    deploy(airflow, "hidden.py", sales2="schedule='@daily', start_date=datetime(2090, 1, 1)")
    (airflow.dags / ".airflowignore").write_text("hidden\n")
    assert column(info(airflow, dag_id="sales"))[0] == "2090-01-02 00:00"
    with pytest.raises(ToolkitError, match=r"No DAG 'sales2' was found .* Did you mean sales\?"):
        info(airflow, dag_id="sales2")
