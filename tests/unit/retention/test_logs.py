"""Which files go, under any template, run id or link."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from functools import partial

import pytest

from ansible_collections.airflow_ops.toolkit.plugins.module_utils.errors import Refusal, ToolkitError
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.retention.logs import job
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.retention.logs.disk import Disk
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.retention.logs.presence import Presence
from harness.history import History
from tests.support.fixtures import on
from tests.support.host import as_ordinary_user
from tests.support.site import NOW, ago, empty_folders_in, files_in

TEMPLATE = "AIRFLOW__LOGGING__LOG_FILENAME_TEMPLATE"


def age(folder, days):
    os.utime(folder, (ago(days).timestamp(),) * 2)


@on("2.11", "3.4")
def test_each_run_is_found_by_whichever_template_wrote_it(site):
    stored = site.insert("log_template", filename="{dag_id}/{run_id}/{task_id}-{try_number}.log")
    old, custom = (site.add_run("etl", days, log=False, log_template_id=stored["id"]) for days in (70, 60))
    current = site.add_run("etl", 50)
    site.add_task(current, "group.retried", tries=3)
    for index in range(70):
        site.add_task(current, "mapped", map_index=index, tries=1 + index % 2)
    folder = f"dag_id=etl/run_id={current['run_id']}"
    for path in (
        f"etl/a/{old['date'].isoformat()}/1.log",
        f"etl/a/{old['date'].isoformat()}/2.log.trigger.7.log",
        f"etl/{custom['run_id']}/a-1.log",
        f"{folder}/task_id=a/attempt=1.log.trigger.31.log",
        f"{folder}/task_id=since_removed/attempt=1.log",
        f"{folder}/task_id=looped/map_index=1/pass=2.3/map=1/attempt=1.log",
    ):
        site.write_log(path, 50)
    fresh = site.add_run("etl", 1)

    site.clean()

    assert (site.files(), empty_folders_in(site.logs)) == (fresh["files"], set())


def test_a_file_that_airflow_did_not_write_stays(site):
    old, fresh = site.add_run("etl", 50), site.add_run("etl", 1)
    note = site.write_log(f"dag_id=etl/run_id={old['run_id']}/task_id=a/evidence.txt", 50)
    site.clean()
    assert site.files() == {note, *fresh["files"]}


@pytest.mark.parametrize(
    ("template", "path"),
    [
        ("{{ ti.dag_id }}_{{ ti.task_id }}_{{ ts_nodash }}_{{ try_number }}.log", "{dag}_a_{date:%Y%m%dT%H%M%S}_2.log"),
        (
            "{{ ds }}/{{ dag.dag_id }}/{{ task.task_id }}/{{ '%02d' % try_number }}.log",
            "{date:%Y-%m-%d}/{dag}/a/01.log",
        ),
        (
            "{{ execution_date.strftime('%Y/%m') }}/{{ ti.dag_id | upper }}/{{ ti.task_id }}.log",
            "{date:%Y/%m}/{DAG}/a.log",
        ),
        ("{{ ti.dag_id }}/{{ execution_date }}/{{ ti.task_id }}.log", "{dag}/{date:%Y-%m-%dT%H:%M:%S}+00:00/a.log"),
        ("{{ ti.hostname }}/{{ ti.dag_id }}/{{ run_id }}/{{ ti.task_id }}.log", "w-1.lan/{dag}/{run}/a.log"),
        ("{{ ti.task_id }}/{{ ti.run_id }}/{{ try_number }}.log", "a/{run}/1.log"),
        ("{{ ti.dag_id }}/{{ execution_date.day }}/{{ ti.task_id }}.log", "{dag}/{date.day}/a.log"),
        ("{{ ti.dag_id }}/{{ ti.task_id }}/{{ try_number }}.log", "{dag}/a/1.log"),
        ("{dag_id}/{task_id}/{execution_date}/{try_number}.log", "{dag}/a/{date:%Y-%m-%dT%H:%M:%S}+00:00/3.log"),
    ],
)
def test_a_path_that_a_kept_run_shares_stays_and_all_others_go(site, template, path):
    site.env[TEMPLATE] = template
    noon = NOW.replace(hour=12, minute=0, second=0) - timedelta(days=200)

    def run(dag_id, days, date, **columns):
        made = site.add_run(dag_id, days, date=date, log=False, **columns)
        return site.write_log(path.format(dag=dag_id, DAG=dag_id.upper(), date=date, run=made["run_id"]), days)

    for offset in (-45, -1, 0):
        run("etl", 100, noon + timedelta(days=offset))
    kept = {
        run("etl", 2, noon + timedelta(hours=1)),
        run("etl", 2, noon - timedelta(days=1) + timedelta(days=365 * 4 + 1), run_type="manual"),
        run("etl", 1, ago(1)),
        run("other", 1, noon),
    }
    assert site.clean()["rows"]["dag_run"] == 3
    assert site.files() == kept


@pytest.mark.parametrize(
    "template",
    [
        "{{ params.team }}/{{ run_id }}.log",
        "{nope}.log",
        "../{{ run_id }}.log",
        "/{{ ts }}",
        "{{ ti.__class__.__mro__ }}",
    ],
)
def test_a_template_that_cannot_be_rendered_stops_everything(site, template):
    site.add_run("etl", 50), site.add_run("etl", 1)
    site.env[TEMPLATE] = template
    before = site.files()
    with pytest.raises(Refusal, match="cannot be rendered"):
        site.clean_logs()
    assert site.files() == before


@pytest.mark.parametrize(
    ("expired", "kept"),
    [
        ("a", "a/b"),
        ("a/b", "a"),
        ("a", "a/task_id=a"),
        ("a/task_id=a", "a"),
        ("a/", "a"),
        ("a", "a/."),
        ("b", "a/../run_id=b"),
        ("*", "a"),
        ("a", "A"),
    ],
)
def test_no_run_id_costs_a_kept_run_a_file(site, expired, kept):
    going = site.add_run("etl", 50, run_id=expired)
    staying = site.add_run("etl", 2, run_id=kept)["files"] | site.add_run("etl", 1)["files"]
    site.clean()
    assert site.files() == staying
    assert going["id"] not in site.run_ids()


def test_a_run_id_that_climbs_out_is_kept_and_nothing_outside_is_touched(site):
    run = site.add_run("etl", 50, run_id="x/../../../outside")
    site.add_run("etl", 1)
    result = site.clean()
    assert (site.home / "outside/task_id=a/attempt=1.log").exists()
    assert run["id"] in site.run_ids()
    assert result["kept"] == {"its id leads out of its log folder": 1}


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_a_link_to_a_folder_is_never_followed_and_holds_back_its_run(site, depth):
    linked = site.add_run("moved", 50)
    site.add_run("moved", 1, log=False), site.add_run("etl", 50), site.add_run("etl", 1)
    folder = site.logs.joinpath(*min(linked["files"]).split("/")[:depth])
    shutil.move(folder, site.home / "elsewhere")
    folder.symlink_to(site.home / "elsewhere")

    logs = site.clean_logs()

    assert logs["failed"] and "symbolic link" in logs["msg"]
    assert site.clean_rows(selection=logs["cleaned"])["rows"]["dag_run"] == 1
    assert linked["id"] in site.run_ids()
    assert len(files_in(site.home / "elsewhere")) == 1


@on("2.11", "3.4")
def test_old_parser_logs_go_but_not_the_latest_nor_the_managers(site):
    fresh = site.add_run("etl", 1)
    parser = "scheduler" if site.release == "2.11" else "dag_processor"
    days = {age: f"{parser}/{ago(age):%Y-%m-%d}" for age in (90, 60, 40, 30, 2)}
    paths = {age: site.write_log(f"{day}/team/etl.py.log", age) for age, day in days.items() if age != 90}
    manager = site.write_log("dag_processor_manager/dag_processor_manager.log", 99)
    (site.logs / parser / "latest").symlink_to(site.logs / days[60])
    outside = site.write_log("../outside/etl.py.log", 99)
    (site.logs / days[90]).symlink_to(site.home / "outside")

    assert site.clean()["parser_logs"] == 1

    assert site.files() == {*fresh["files"], manager, paths[60], paths[30], paths[2]}
    assert (site.logs / outside).exists() and not (site.logs / days[40]).exists()


def test_a_wrong_folder_is_refused_unless_logs_are_remote(site):
    site.add_run("etl", 50, log=False), site.add_run("etl", 1, log=False)
    with pytest.raises(Refusal, match="wrong folder or an empty mount"):
        site.clean_logs()
    site.env.update(AIRFLOW__LOGGING__REMOTE_LOGGING="True")
    assert site.clean()["rows"]["dag_run"] == 1
    site.logs.rmdir()
    with pytest.raises(ToolkitError, match="Cannot open the log folder"):
        site.clean_logs()


def test_two_hosts_on_one_volume_count_each_file_once(site):
    for days in range(40, 100):
        site.add_run("etl", days, tasks="abc")
    fresh = site.add_run("etl", 1)
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda _: site.clean_logs(), range(2)))
    assert [result["problems"] for result in results] == [[], []]
    assert sum(result["logs"] for result in results) == 180
    assert site.files() == fresh["files"]


def test_orphans_go_only_on_request_and_only_when_old(site):
    known = [site.add_run("etl", 1), site.add_run("etl", 90, state="running", run_id="kept/nested")]
    age(site.logs / "dag_id=etl/run_id=kept", 90)
    staying = {
        site.write_log("dag_id=etl/run_id=fresh/task_id=a/attempt=1.log", 1),
        site.write_log("dag_id=precious/run_id=old/task_id=a/attempt=1.log", 60),
        site.write_log("backups/db/2020-01-01/1.log", 999),
    }
    going = [
        site.write_log("dag_id=etl/run_id=old/task_id=a/attempt=1.log", 60),
        site.write_log("dag_id=deleted/run_id=a/b/task_id=a/map_index=0/attempt=2.log", 60),
        site.write_log(f"etl/a/{ago(60).isoformat()}/1.log", 60),
    ]
    for folder in (
        "dag_id=etl/run_id=old",
        "dag_id=precious/run_id=old",
        "dag_id=deleted/run_id=a",
        os.path.dirname(going[2]),
    ):
        age(site.logs / folder, 60)

    assert site.clean()["orphan_logs"] == 0
    assert site.clean(orphans=True, rules=[{"dags": "precious", "state": "failed", "days": 90}])["orphan_logs"] == 3
    assert site.files() == staying.union(*(run["files"] for run in known))
    assert empty_folders_in(site.logs) == set()


def test_orphans_stay_when_the_database_knows_none_of_the_tree(site):
    path = site.write_log("dag_id=etl/run_id=old/task_id=a/attempt=1.log", 60)
    age(site.logs / "dag_id=etl/run_id=old", 60)
    assert "do not seem to belong together" in site.clean_logs(orphans=True)["msg"]
    assert site.files() == {path}


def test_orphans_are_refused_under_a_template_without_run_folders(site):
    site.env[TEMPLATE] = "{{ ti.dag_id }}/{{ ds }}/{{ ti.task_id }}.log"
    with pytest.raises(ToolkitError, match="cannot be told from live logs"):
        site.survey(orphans=True)


def test_a_spent_budget_holds_back_only_the_runs_not_reached(site):
    history = History(dags=20, runs=60, days=60, tasks=1)
    history.write_rows(site.url), history.write_logs(site.logs)
    options = {"before": history.cutoff(30).isoformat(), "max_minutes": 0}
    logs = site.clean_logs(**options)
    assert (logs["logs"], logs["backlog"]) == (512, 88)
    rows = site.clean_rows(**options, selection=logs["cleaned"])
    assert (rows["rows"]["dag_run"], rows["backlog"]) == (20, 492)
    assert site.clean(before=options["before"])["rows"]["dag_run"] == 580


def test_a_folder_that_we_may_not_change_holds_back_only_its_run(site):
    stuck, _, fresh = (site.add_run("etl", days) for days in (60, 50, 1))
    site.clean_logs(check_mode=True, orphans=True)  # imports what nobody may not be able to read
    (site.logs / "lost+found").mkdir(mode=0)
    (site.logs / min(stuck["files"])).parent.chmod(0o555)

    with as_ordinary_user(site.logs):
        planned, logs = (site.clean_logs(check_mode=dry_run, orphans=True) for dry_run in (True, False))

    assert planned["msg"] == logs["msg"] and stuck["run_id"] in logs["msg"] and "Permission denied" in logs["msg"]
    assert (planned["logs"], logs["logs"], logs["kept"]) == (1, 1, {"a log could not be removed": 1})
    site.clean_rows(selection=logs["cleaned"])
    assert (site.run_ids(), site.files()) == ({stuck["id"], fresh["id"]}, stuck["files"] | fresh["files"])


def test_file_calls_and_the_result_follow_the_expired_runs_not_the_kept(new_site, monkeypatch):
    def cost(kept):
        site = new_site()
        history = History(dags=2, runs=100 + kept // 2, days=100, tasks=1)
        history.write_rows(site.url)
        history.write_logs(site.logs, range(100)), history.write_logs(site.logs, range(history.runs)[-kept // 20 :])
        calls = []
        with monkeypatch.context() as patch:
            for name in ("open", "lstat", "unlink", "rmdir"):
                patch.setattr(
                    os, name, partial(lambda real, *a, **k: calls.append(real) or real(*a, **k), getattr(os, name))
                )
            scandir = os.scandir
            patch.setattr(os, "scandir", lambda handle: calls.extend(os.listdir(handle)) or scandir(handle))
            result = site.clean_logs(before=history.cutoff(100).isoformat(), threads=16)
        assert result["logs"] == 200 and len(json.dumps(result)) < 1000
        return len(calls)

    assert cost(20_000) == cost(1_000)


def test_a_backlog_whose_logs_are_mostly_gone_still_loses_the_rest(site, monkeypatch):
    monkeypatch.setattr(job, "_RUNS_PER_BATCH", 4)
    for days in range(80, 50, -1):
        site.add_run("etl", days, log=days in (80, 60, 51))
    slashed = site.add_run("etl", 45, run_id="team/load")
    fresh = site.add_run("etl", 1)

    result = site.clean()

    assert (result["logs"], site.files(), site.run_ids()) == (3 + len(slashed["files"]), fresh["files"], {fresh["id"]})


def test_a_listing_rules_out_only_what_is_absent_in_any_case(tmp_path):
    for path in ("dag_id=ETL/run_id=One", *(f"dag_id=big/run_id={number}" for number in range(1001))):
        (tmp_path / path).mkdir(parents=True)
    with closing(Disk(str(tmp_path), 1)) as disk:
        presence = Presence(disk)
        assert [presence.may_have(top, "run_id=two") for top in ("dag_id=etl", "dag_id=gone")] == [True, False]
        presence.note_misses(["dag_id=ETL", "dag_id=big"] * 4)
        assert [presence.may_have("dag_id=ETL", name) for name in ("run_id=one", "run_id=two")] == [True, False]
        assert presence.may_have("dag_id=big", "run_id=two")
        presence.note_misses(["dag_id=big"] * 4)
        assert [presence.may_have("dag_id=big", name) for name in ("run_id=1000", "run_id=two")] == [True, False]
