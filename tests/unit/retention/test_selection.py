"""Which runs go, and which stay because Airflow still needs them."""

import pytest

from ansible_collections.airflow_ops.toolkit.plugins.module_utils.errors import ToolkitError
from tests.support.fixtures import EVERY_RELEASE, EVERYWHERE, on
from tests.support.site import ago, empty_folders_in


def ids(*runs):
    return {run["id"] for run in runs}


def files(*runs):
    return set().union(*(run["files"] for run in runs))


@on(*EVERYWHERE)
def test_an_expired_run_goes_whole_and_the_plan_counts_every_cascade(site):
    site.add_run("etl", 40, tasks=["a", "b"], rich=True)
    fresh = site.add_run("etl", 1, tasks=["a", "b"], rich=True)
    before = site.rows()

    result = site.clean()

    children = {"xcom", "xcom_v1", "xcom_v2", "task_reschedule", "task_fail", "task_map", "log", "rtif_v1"} & set(
        before
    )
    assert {name: result["rows"][name] for name in children} == dict.fromkeys(children, 2)
    assert (site.run_ids(), site.files()) == (ids(fresh), files(fresh))
    assert empty_folders_in(site.logs) == set()


@on(*EVERY_RELEASE)
def test_runs_that_are_alive_or_recently_active_keep_everything(site):
    site.add_run("running", 90, state="running", rich=True)
    site.add_run("long", 1, date=ago(31), start_date=ago(31))
    site.add_run("backfilled", 0.5, date=ago(365), run_type="backfill")
    for dag_id, task in {"retrying": {"state": "up_for_retry"}, "late": {"end_date": ago(2)}}.items():
        site.add_task(site.add_run(dag_id, 60, state="failed"), "b", **task)
    for dag_id in list(site.versions):
        site.add_run(dag_id, 0.1)
    (site.logs / "dag_id=running/run_id=next/task_id=a").mkdir(parents=True)
    before = site.rows(), site.files(), empty_folders_in(site.logs)

    result = site.clean()

    kept_jobs = {} if "job_id" in site.tables["task_instance"].columns else {"job": 1}
    assert result["rows"] == kept_jobs
    assert (site.rows()["log"], site.files(), empty_folders_in(site.logs)) == (before[0]["log"], *before[1:])
    assert result["kept"] == {"not finished": 1, "a task is still active": 1, "a task ran since the cutoff": 1}


@on("2.11", "3.4")
def test_triggers_stay_and_so_does_the_task_that_waits_on_one(site):
    used, _ = (site.insert("trigger", created_date=ago(60)) for _ in range(2))
    site.add_task(site.add_run("etl", 60, state="failed"), "wait", state="deferred", trigger_id=used["id"])
    site.add_run("etl", 1)
    assert site.clean()["rows"] == {}
    assert len(site.sql("SELECT id FROM trigger")) == 2


@on(*EVERY_RELEASE)
def test_the_scheduler_resumes_from_the_latest_logical_date_not_the_latest_start(site):
    site.add_run("etl", 35, date=ago(100))
    site.add_run("etl", 90)
    latest = site.add_run("etl", 80, state="failed", rich=True)
    manual = site.add_run("etl", 70, run_type="manual", run_id="by hand")
    once = site.add_run("once", 300)

    result = site.clean()

    assert (site.run_ids(), site.files()) == (ids(latest, manual, once), files(latest, manual, once))
    assert result["kept"] == {"the scheduler resumes from it": 2, "newest run of its DAG": 1}
    assert site.column("SELECT count(*) FROM task_instance") == [3]


@on("2.11", "3.4", "2.11 sqlite")
def test_the_newest_success_and_the_predecessors_of_an_unfinished_run_stay(site):
    site.add_run("etl", 100)
    before_with_catchup = site.add_run("etl", 90, state="failed")
    before_without = site.add_run("etl", 85, state="failed", run_type="manual")
    stuck = site.add_run("etl", 80, state="queued")
    success = site.add_run("etl", 70)
    site.add_run("etl", 60, state="failed")
    newest = site.add_run("etl", 1, state="failed")
    site.clean()
    assert site.run_ids() == ids(before_with_catchup, before_without, stuck, success, newest)


@on(*EVERY_RELEASE)
def test_a_run_with_no_start_or_end_still_expires(site):
    site.add_run("etl", 50, state="failed", start_date=None, end_date=None)
    fresh = site.add_run("etl", 1)
    site.clean()
    assert site.run_ids() == ids(fresh)


@on("3.4")
def test_runs_without_a_logical_date_partitions_and_live_backfills(site):
    def run(days, **columns):
        return site.add_run("etl", days, date=None, **columns)

    run(99, run_type="manual")
    last_partition = run(90, partition_key="b", partition_date=ago(1))
    run(80, partition_key="a", partition_date=ago(2))
    live, done = (site.insert("backfill", dag_id="etl", completed_at=end) for end in (None, ago(50)))
    of_live, of_done = (
        run(days, run_type="backfill", backfill_id=each["id"]) for days, each in ((70, live), (60, done))
    )
    for backfill, member in ((live, of_live), (done, of_done)):
        site.insert("backfill_dag_run", backfill_id=backfill["id"], dag_run_id=member["id"], sort_ordinal=1)
    newest = run(40, run_type="manual")

    result = site.clean()

    assert site.run_ids() == ids(last_partition, of_live, newest)
    assert site.column("SELECT id FROM backfill") == [live["id"]]
    assert result["unlinked"] == {"backfill_dag_run": 1}


@on("3.4", pytest.param("3.0", marks=pytest.mark.releases), pytest.param("3.1", marks=pytest.mark.releases))
def test_only_dag_versions_that_nothing_uses_go_and_never_the_newest(site):
    site.add_dag("etl")
    for days in (300, 200, 100):
        site.add_version("etl", days)
    first, _, _, newest = site.versions["etl"]
    site.add_run("etl", 50, version=2)
    yesterday = site.add_run("etl", 1, tasks=[], version=3)
    site.add_task(yesterday, "a", dag_version_id=first)

    result = site.clean()

    assert {str(each) for each in site.column("SELECT id FROM dag_version")} == {str(first), str(newest)}
    assert [result["rows"][name] for name in ("dag_version", "serialized_dag", "dag_code", "task_instance")] == [
        2,
        2,
        2,
        1,
    ]
    assert result["unlinked"] == {}


def add_events(site):
    noun = "dataset" if "dataset" in site.tables else "asset"
    source = site.insert(noun, uri="s3://x", name="x")

    def event(days, *consumers):
        made = site.insert(f"{noun}_event", **{f"{noun}_id": source["id"]}, timestamp=ago(days), source_dag_id="source")
        for run in consumers:
            site.insert(f"dagrun_{noun}_event", dag_run_id=run["id"], event_id=made["id"])
        return made["id"]

    def run(dag_id, days):
        return site.add_run(dag_id, days, run_type=f"{noun}_triggered")

    return noun, source, event, run


@on("2.11", "3.4", "3.4 sqlite")
def test_events_stay_while_they_are_linked_queued_or_the_newest(site):
    noun, source, event, run = add_events(site)
    gone, shared, last_triggered = run("a", 90), run("a", 80), run("a", 70)
    keeper = run("b", 80.5)
    manual = site.add_run("a", 1, run_type="manual")
    event(95)
    event(91, gone)
    staying = [event(81, shared, keeper), event(71, last_triggered), event(60), event(50)]
    site.insert(f"{noun}_dag_run_queue", target_dag_id="a", asset_event_id=staying[2], **{f"{noun}_id": source["id"]})

    result = site.clean()

    assert site.column(f"SELECT id FROM {noun}_event ORDER BY id") == staying
    # On 3.4 an event with no link to a run of DAG a would start it again.
    tied = [shared] if site.release == "3.4" else []
    assert site.run_ids() == ids(last_triggered, keeper, manual, *tied)
    assert result["kept"]["newest run that an event triggered"] == 1


@on("2.11", "3.4")
@pytest.mark.parametrize("when", ["before the logs", "before the rows"])
def test_a_run_that_is_cleared_after_the_selection_stays_with_its_predecessor(site, when):
    _, before, cleared, _ = (site.add_run("etl", days) for days in (60, 50, 40, 35))
    fresh = site.add_run("etl", 1)
    selection = site.survey()["selection"]
    if when == "before the rows":
        selection = site.clean_logs(selection=selection)["cleaned"]
    site.update("dag_run", {"id": cleared["id"]}, state="queued", start_date=None)
    if when == "before the logs":
        selection = site.clean_logs(selection=selection)["cleaned"]
        assert site.files() == files(before, cleared, fresh)
    site.clean_rows(selection=selection)
    assert site.run_ids() == ids(before, cleared, fresh)


def test_a_run_that_expires_between_the_passes_waits(site):
    site.add_run("etl", 60)
    newest = site.add_run("etl", 50)
    cleaned = site.clean_logs()["cleaned"]
    fresh = site.add_run("etl", 0)
    site.clean_rows(selection=cleaned)
    assert (site.run_ids(), site.files()) == (ids(newest, fresh), files(newest, fresh))


def test_rows_never_go_without_proof_that_their_logs_did(site):
    runs = [site.add_run("etl", days) for days in (60, 1)]
    with pytest.raises(ToolkitError, match="only map to the logs"):
        site.clean_rows()
    with pytest.raises(ToolkitError, match="only counted"):
        site.clean_rows(selection=site.clean_logs(check_mode=True)["cleaned"])
    with pytest.raises(ToolkitError, match="other days"):
        site.clean_rows(selection=site.survey(days=45)["selection"])
    assert site.run_ids() == ids(*runs)
    assert site.clean_rows(rows_only=True)["rows"]["dag_run"] == 1


@on("2.11", "3.4", "2.11 sqlite")
def test_rules_reach_every_table_and_rows_with_no_dag_follow_the_default(site):
    runs = {(dag, days): site.add_run(dag, days, rich=True) for dag in "abc" for days in (400, 20, 1)}
    for dag_id in ("a", "b", None):
        for days in (40, 20):
            site.insert("log", dag_id=dag_id, dttm=ago(days), event=f"{dag_id} {days}")
    rules = [{"dags": "a", "days": 7}, {"dags": ["b"], "days": "forever"}, {"dags": "bb*", "days": 1}]

    site.clean(rules=rules)

    staying = [runs[key] for key in runs if key not in [("a", 400), ("a", 20), ("c", 400)]]
    assert (site.run_ids(), site.files()) == (ids(*staying), files(*staying))
    assert set(site.column("SELECT event FROM log")) == {"success", "b 40", "b 20", "None 20"}
    assert site.column("SELECT count(*) FROM task_reschedule") == [len(staying)]
    assert site.survey(rules=rules)["notes"] == ["The pattern 'bb*' in retention_rules matches no DAG."]


@on("2.11", "3.4 sqlite")
def test_failures_live_longer_and_every_dag_keeps_its_last_three(site):
    site.add_run("busy", 40, rich=True)
    failure = site.add_run("busy", 41, state="failed", rich=True)
    staying = [failure, *(site.add_run("busy", days) for days in (3, 2, 1))]
    staying += [site.add_run("yearly", 365 * years) for years in (5, 4, 3, 2, 1)][2:]
    site.clean(rules=[{"state": "failed", "days": 90}, {"keep_last": 3}])
    assert (site.run_ids(), site.files()) == (ids(*staying), files(*staying))
    assert site.column("SELECT run_id FROM log WHERE dag_id = 'busy'") == [failure["run_id"]]


def test_logs_can_go_before_their_rows(site):
    _, middle, fresh = (site.add_run("etl", days) for days in (40, 10, 1))
    site.clean(rules=[{"log_days": 7}])
    assert (site.run_ids(), site.files()) == (ids(middle, fresh), files(fresh))
