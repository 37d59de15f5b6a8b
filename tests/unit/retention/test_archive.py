import gzip
import json
import stat

import pytest

from ansible_collections.airflow_ops.toolkit.plugins.module_utils.errors import Refusal, ToolkitError
from harness import ROOT
from tests.support.fixtures import EVERYWHERE, on
from tests.support.site import ago


def archived(site, **options):
    return site.clean(archive_dir=str(site.home / "archive"), **options)


@on(*EVERYWHERE)
def test_everything_comes_back_value_for_value(site):
    site.add_dag("etl"), site.add_version("etl", 300)
    backfill = site.insert("backfill", dag_id="etl", completed_at=ago(50))
    old = site.add_run("etl", 50.123456789, tasks="ab", rich=True, backfill_id=backfill and backfill["id"])
    site.insert("backfill_dag_run", backfill_id=backfill and backfill["id"], dag_run_id=old["id"], sort_ordinal=1)
    site.add_run("etl", 1, rich=True, version=1)
    before = site.rows()
    removed = archived(site)["rows"]

    planned = site.restore(check_mode=True)
    assert site.rows() != before
    result = site.restore()

    assert planned["restored"] == result["restored"] == removed
    assert planned["relinked"] == result["relinked"]
    assert (site.rows(), result["skipped"]) == (before, {})
    assert not site.restore()["changed"]
    assert site.clean(rules=[result["rule"]])["rows"] == {}


def test_the_files_are_private_and_plain_json_lines(site):
    old = site.add_run("etl", 50, rich=True)
    site.add_run("etl", 1)
    removed = archived(site)["rows"]
    folder = site.home / "archive"
    assert {stat.S_IMODE(path.stat().st_mode) for path in [folder, *folder.rglob("*")]} == {0o700, 0o600}
    rows = {}
    for path in folder.rglob("*.gz"):
        for line in map(json.loads, gzip.decompress(path.read_bytes()).splitlines()[1:]):
            if isinstance(line, dict):
                section = line
            else:
                rows.setdefault(section["table"], []).append(dict(zip(section["columns"], line, strict=False)))
    assert {table: len(each) for table, each in rows.items()} == removed
    assert rows["dag_run"][0]["run_id"] == old["run_id"]


@on("2.11", "3.4")
def test_chosen_dags_come_back_with_the_events_that_they_consumed(site):
    noun = "dataset" if site.release == "2.11" else "asset"
    source = site.insert(noun)
    for dag_id, days in [("a", 60), ("b", 50), ("a", 2), ("b", 1)]:
        run = site.add_run(dag_id, days, rich=True)
        event = site.insert(f"{noun}_event", **{f"{noun}_id": source["id"]}, timestamp=ago(days), source_dag_id="other")
        site.insert(f"dagrun_{noun}_event", dag_run_id=run["id"], event_id=event["id"])
    before = site.rows()
    archived(site)
    result = site.restore(dags="a")
    assert [result["restored"][name] for name in ("dag_run", "log", f"{noun}_event", f"dagrun_{noun}_event")] == [1] * 4
    assert sorted(site.column("SELECT dag_id FROM dag_run")) == ["a", "a", "b"]
    site.restore()
    assert site.rows() == before


@on("2.11", "3.4 sqlite")
def test_a_run_that_was_made_again_is_left_alone(site):
    for days in (60, 50, 1):
        site.add_run("etl", days, rich=True)
    archived(site)
    again = site.add_run("etl", 0, date=ago(60), tasks=["new"])
    result = site.restore()
    assert result["skipped"] == {"runs that were made or run again since": 1}
    assert site.column("SELECT task_id FROM task_instance WHERE run_id = :run", run=again["run_id"]) == ["new"]
    assert result["restored"]["dag_run"] == 1


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("ALTER TABLE task_instance DROP COLUMN pid", "task_instance.pid is gone"),
        ("ALTER TABLE log ALTER COLUMN try_number TYPE text", "log.try_number was integer and is now text"),
        ("ALTER TABLE job ADD COLUMN team text NOT NULL", "job.team is new and needs a value"),
        ("DROP TABLE task_fail", "the table task_fail is gone"),
    ],
)
def test_a_schema_that_no_longer_fits_is_refused_by_name(site, change, named):
    site.add_run("etl", 50, rich=True), site.add_run("etl", 1)
    archived(site)
    site.sql(change)
    before = site.rows()
    with pytest.raises(ToolkitError, match=named):
        site.restore()
    assert site.rows() == before


def test_a_damaged_file_is_named_and_gives_no_partial_run(site):
    site.add_run("etl", 50), site.add_run("etl", 1)
    archived(site)
    (path,) = site.home.glob("archive/*/*.gz")
    path.write_bytes(gzip.compress(b"".join(gzip.decompress(path.read_bytes()).splitlines(keepends=True)[:-1])))
    assert path.name in site.restore()["msg"]
    assert len(site.run_ids()) == 1


def test_a_folder_that_cannot_be_written_is_refused_at_the_start(site):
    (site.home / "file").touch()
    with pytest.raises(Refusal, match="Cannot archive to"):
        site.survey(archive_dir=str(site.home / "file" / "archive"))


@on("2.11", "2.11 sqlite")
def test_an_archive_of_format_1_still_restores(site):
    result = site.restore(archive_dir=str(ROOT / "tests/data/archives/1" / site.dialect))
    assert (result["restored"]["dag_run"], result["restored"]["xcom"], result["skipped"]) == (1, 1, {})
    assert site.column("SELECT content FROM dag_run_note") == ['it\'s "noted"\n100% é😀\\']
    assert bytes(site.column("SELECT value FROM xcom")[0]) == b"\x80\x04\x00\xff."
