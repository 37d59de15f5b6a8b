"""Backfills on SQLite, with no scheduler."""

import json
import sys
from pathlib import Path

import pytest

from ansible_collections.airflow_ops.toolkit.plugins.module_utils.errors import ToolkitError
from harness.airflow import on_sqlite
from harness.ansible import playbook
from harness.releases import CURRENT
from harness.servers import wait_until
from tests.integration.schedule.asking import add_run, backfilled, deploy, inside, register, sql

DAILY = "schedule='@daily', start_date=datetime(2021, 1, 1), catchup=False"
PLANS = """
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.probes.schedules.inspector import facts_of, stored_dag
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.schedule.backfill_plan import plan_backfill
plans = {}
for name, (dag_id, start, end, options) in json.loads(sys.argv[1]).items():
    try:
        request = {"start": start, "end": end, "reset": "none", **options}
        plans[name] = plan_backfill(facts_of(stored_dag(dag_id), "/")[0], request)
    except ToolkitError as error:
        plans[name] = str(error)
print(json.dumps(plans))
"""
JANUARY = ("2022-01-01", "2022-01-04")
REQUESTS = {
    "daily": ("daily", *JANUARY, {}),
    "at six": ("at_six", *JANUARY, {}),
    "Melbourne": ("melbourne", *JANUARY, {}),
    "Melbourne, locally": ("melbourne", *JANUARY, {"timezone": "Australia/Melbourne"}),
    "one day": ("daily", "2024-01-05", "2024-01-05", {}),
    "mixed": ("mixed", "2022-01-01", "2022-01-07", {}),
    "mixed, reset": ("mixed", "2022-01-01", "2022-01-07", {"reset": "all"}),
    "mixed, failed": ("mixed", "2022-01-01", "2022-01-07", {"reset": "failed"}),
    "trimmed": ("trimmed", "2020-12-31", "2021-01-02", {}),
    "skips catchup": ("trimmed", "2023-01-01", "2023-01-02", {}),
    "future": ("daily", "2090-01-01", "2090-01-04", {}),
    "interval": ("interval", *JANUARY, {}),
    "outside": ("short", "2021-12-31", "2022-01-04", {}),
    "backwards": ("daily", "2022-01-04", "2022-01-01", {}),
    "unscheduled": ("unscheduled", *JANUARY, {}),
    "endless": ("interval", "1990-01-01", "2022-01-01", {}),
}


@pytest.fixture(scope="module", params=CURRENT)
def airflow(request, tmp_path_factory):
    airflow = on_sqlite(request.param, tmp_path_factory.mktemp("home"))
    deploy(
        airflow,
        daily=DAILY,
        mixed=DAILY,
        trimmed=DAILY.replace("False", "True"),
        at_six=DAILY.replace("@daily", "0 6 * * *"),
        melbourne=DAILY.replace("1, 1)", "1, 1, tz='Australia/Melbourne')"),
        interval="schedule=timedelta(days=1), start_date=datetime(2021, 1, 1, 10), catchup=False",
        short="schedule='@daily', start_date=datetime(2022, 1, 1), end_date=datetime(2022, 1, 2)",
        unscheduled="schedule=None",
    )
    register(airflow)
    add_run(airflow, "mixed", "2022-01-02")
    add_run(airflow, "mixed", "2022-01-03", "failed")
    add_run(airflow, "mixed", "2022-01-05", "running")
    add_run(airflow, "mixed", "2022-01-06 12:00", run_type="manual")
    add_run(airflow, "trimmed", "2022-06-01")
    return airflow


@pytest.fixture(scope="module")
def plans(airflow):
    return inside(airflow, PLANS, REQUESTS)


def each(plan, name):
    return [run[name] for run in plan["runs"]]


def says(plan, text):
    return any(text in note for note in plan["notes"])


def test_both_ends_count(plans):
    assert each(plans["daily"], "local") == [f"2022-01-0{day} 00:00" for day in (1, 2, 3, 4)]
    assert says(plans["daily"], "Both ends count")
    assert each(plans["one day"], "local") == ["2024-01-05 00:00"]


def test_dates_are_midnight_utc_unless_a_zone_is_given(plans):
    assert each(plans["at six"], "local") == [f"2022-01-0{day} 06:00" for day in (1, 2, 3)]
    assert says(plans["at six"], "the run dated 2022-01-04 06:00 UTC is outside it")
    assert each(plans["Melbourne"], "local") == [f"2022-01-0{day} 13:00" for day in (1, 2, 3)]
    assert each(plans["Melbourne, locally"], "local") == [f"2022-01-0{day} 00:00" for day in (1, 2, 3, 4)]


def test_existing_runs_stay_unless_reset(plans):
    rest = ["create", "leave", "create", "create"]
    assert each(plans["mixed"], "state") == [None, "success", "failed", None, "running", None, None]
    assert each(plans["mixed"], "action") == ["create", "keep", "keep", *rest]
    assert each(plans["mixed, reset"], "action") == ["create", "rerun", "rerun", *rest]
    assert each(plans["mixed, failed"], "action") == ["create", "keep", "rerun", *rest]


def test_airflow_2_is_never_handed_a_range_with_a_run_that_must_stay(airflow, plans):
    ranges = [(one["first"][8:10], one["last"][8:10]) for one in plans["mixed, reset"]["ranges"]]
    stretches = [("01", "01"), ("02", "03"), ("04", "04"), ("06", "06"), ("07", "07")]
    assert ranges == (stretches if airflow.version < (3,) else [("01", "07")])


def test_runs_that_retention_removed_are_named(plans):
    assert each(plans["trimmed"], "removed")[-2:] == ["likely", "likely"]
    assert says(plans["trimmed"], "Retention appears to have removed 2 runs in this range (2021-01-01 00:00 UTC to")
    assert set(each(plans["mixed"], "removed") + each(plans["daily"], "removed")) == {None}


def test_surprises_are_named(plans):
    assert says(plans["skips catchup"], "no longer catch up on the dates from 2022-06-02")
    assert plans["future"]["runs"] == [] and says(plans["future"], "not due yet: 4 runs")
    assert says(plans["interval"], "start at 2022-01-01 10:00:00+00:00")


def test_dates_outside_the_dags_own(airflow, plans):
    on_2 = airflow.version < (3,)
    assert len(plans["outside"]["runs"]) == (3 if on_2 else 5)
    assert says(plans["outside"], f"run all the same: {1 if on_2 else 3} run")
    assert says(plans["outside"], "after the DAG's end date, where no task starts: 2 runs") == on_2


def test_refusals(plans):
    assert "is before backfill_start" in plans["backwards"]
    assert "no repeating schedule" in plans["unscheduled"]
    assert "more than 5,000 runs" in plans["endless"]


def runs_of(airflow, dag_id):
    date = "logical_date" if airflow.version >= (3,) else "execution_date"
    return sql(airflow, f"SELECT substr({date}, 1, 10), state FROM dag_run WHERE dag_id = ? ORDER BY 1", dag_id)


def test_the_playbook_checks_acts_once_per_install_and_then_rests(airflow, tmp_path):
    hosts = {
        name: {"ansible_connection": "local", "ansible_python_interpreter": sys.executable} for name in ("one", "two")
    }
    (tmp_path / "hosts.json").write_text(json.dumps({"airflow": {"hosts": hosts}}))
    typed = "{backfill_dag_id: daily, backfill_start: 2022-01-01, backfill_end: 2022-01-04}"

    def play(*arguments):
        done = playbook("backfill", "-i", tmp_path / "hosts.json", "-e", typed, *arguments, **airflow.variables)
        assert done.returncode == 0, done.stdout
        return done.stdout

    checked = play("--check")
    assert checked.count("4 logical dates, 0 with a run already; 4 to run.") == checked.count("changed=1") == 1
    assert runs_of(airflow, "daily") == [] and not (airflow.home / "backfill-logs").exists()

    state = "success" if airflow.version < (3,) else "queued"
    done = play()
    assert done.count(f"Backfill of daily: 4 {state}.") == done.count("changed=1") == 1
    assert ("No scheduler is running" in done) == (state == "queued")
    assert runs_of(airflow, "daily") == [(f"2022-01-0{day}", state) for day in (1, 2, 3, 4)]
    assert (airflow.home / "backfill-logs" / "daily.log").stat().st_mode & 0o077 == 0

    again = backfilled(airflow, "daily", *JANUARY)
    assert (again["changed"], again["commands"]) == (False, [])


def test_many_runs_need_a_yes(tmp_path):
    airflow = on_sqlite("2.11", tmp_path)
    deploy(airflow, daily=DAILY)
    refused = backfilled(airflow, "daily", "2022-01-01", "2022-04-11")
    assert refused["failed"] and "101 runs, more than backfill_max_runs (100)" in refused["msg"]
    assert runs_of(airflow, "daily") == []
    assert backfilled(airflow, "daily", "2022-01-01", "2022-04-11", confirm=True, check_mode=True)["changed"]
    with pytest.raises(ToolkitError, match="must be the id of one DAG"):
        backfilled(airflow, "../daily; true", *JANUARY)


@pytest.mark.slow
def test_airflow_2_takes_up_an_interrupted_run_and_touches_no_other(tmp_path):
    airflow = on_sqlite("2.11", tmp_path)
    deploy(airflow, daily=DAILY)
    add_run(airflow, "daily", "2022-01-01", "running", "backfill")
    add_run(airflow, "daily", "2022-01-02", "failed")
    kept = sql(airflow, "SELECT * FROM dag_run WHERE id = 2")
    result = backfilled(airflow, "daily", "2022-01-01", "2022-01-03")
    assert each(result, "action") == ["resume", "keep", "create"] and not result.get("failed")
    assert [state for _, state in runs_of(airflow, "daily")] == ["success", "failed", "success"]
    assert sql(airflow, "SELECT * FROM dag_run WHERE id = 2") == kept


@pytest.mark.slow
def test_without_waiting_the_backfill_goes_on_by_itself(tmp_path):
    airflow = on_sqlite("2.11", tmp_path)
    deploy(airflow, daily=DAILY)
    result = backfilled(airflow, "daily", "2022-01-01", "2022-01-01", wait=False)
    assert result["changed"] and says(result, "goes on in the background") and runs_of(airflow, "daily") == []
    wait_until(lambda: "ended with status 0" in Path(result["log"]).read_text(), 120, "the backfill")
    assert runs_of(airflow, "daily") == [("2022-01-01", "success")]


@pytest.mark.slow
def test_airflow_3_takes_a_backfill_of_a_dag_that_depends_on_the_past(tmp_path):
    airflow = on_sqlite("3.4", tmp_path)
    deploy(airflow, daily=DAILY + ", default_args={'depends_on_past': True}")
    register(airflow)
    add_run(airflow, "daily", "2022-01-01", "failed")
    assert not backfilled(airflow, "daily", "2022-01-02", "2022-01-03").get("failed")
    assert [state for _, state in runs_of(airflow, "daily")] == ["failed", "queued", "queued"]


@pytest.mark.slow
def test_a_date_that_real_retention_removed_is_named(tmp_path):
    airflow = on_sqlite("2.11", tmp_path)
    deploy(airflow, daily=DAILY)
    for day in (1, 2, 3, 4):
        add_run(airflow, "daily", f"2022-01-0{day}")
    cleaned = playbook("cleanup", retention_rows_only=True, **airflow.variables)
    assert runs_of(airflow, "daily") == [("2022-01-04", "success")], cleaned.stdout
    result = backfilled(airflow, "daily", *JANUARY, check_mode=True)
    assert each(result, "removed") == ["possible", "possible", "possible", None]
    assert says(result, "Retention may have removed 3 runs")


@pytest.mark.releases
@pytest.mark.parametrize("release", ["2.2", "2.3", "2.7", "3.0", "3.1"])
def test_the_command_of_an_older_release(release, tmp_path):
    airflow = on_sqlite(release, tmp_path)
    deploy(airflow, daily=DAILY)
    if airflow.version >= (3,):
        register(airflow)
    add_run(airflow, "daily", "2022-01-01", "failed")
    result = backfilled(airflow, "daily", "2022-01-01", "2022-01-02")
    state = "success" if airflow.version < (3,) else "queued"
    assert not result.get("failed"), result["msg"]
    assert runs_of(airflow, "daily") == [("2022-01-01", "failed"), ("2022-01-02", state)]
