"""Databases and log trees that real schedulers wrote, cleaned by the interpreter of the same release."""

import gzip
from datetime import timedelta

import pytest

from ansible_collections.airflow_ops.toolkit.plugins.module_utils import worker
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.install.location import Location
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.retention.archive.job import restore
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.retention.logs.job import clean_logs
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.retention.rows.job import clean_rows
from harness import ROOT
from harness.releases import airflow_python
from tests.support.fixtures import EVERY_RELEASE
from tests.support.site import NOW, Site, empty_folders_in


def load(release, postgres, home):
    data, database = ROOT / "tests/data/layouts" / release, postgres.create()
    (home / "dump.sql").write_bytes(gzip.decompress((data / "metadata.sql.gz").read_bytes()))
    postgres.client("psql", database, "-q", "-v", "ON_ERROR_STOP=1", "-f", home / "dump.sql")
    site = Site(postgres.url(database), home, f"layout {release}")
    for path in (data / "logs.txt").read_text().splitlines():
        if not path.endswith("/latest"):
            site.write_log(path, 60)
    shift = site.column("SELECT max(end_date) FROM dag_run")[0] - NOW + timedelta(days=60)
    for name, table in site.tables.items():
        for column in {"start_date", "end_date", "dttm", "latest_heartbeat", "timestamp"} & set(table.columns.keys()):
            site.sql(f'UPDATE "{name}" SET "{column}" = "{column}" - :shift', shift=shift)
    return site


def is_parser_log(path):
    return path.startswith(("scheduler/", "dag_processor"))


@pytest.mark.parametrize("release", EVERY_RELEASE)
def test_only_what_airflow_still_reads_is_left(release, postgres, tmp_path):
    site = load(release, postgres, tmp_path)
    location = Location(str(tmp_path), str(airflow_python(release)), site.url)
    rows, files = site.rows(), site.files()
    archive = {"archive_dir": str(tmp_path / "archive")}

    logs = worker.run(location, clean_logs, {"orphans": True})
    result = worker.run(location, clean_rows, {"selection": logs["cleaned"], **archive})

    assert logs["problems"] + result["problems"] == [] and logs["orphan_logs"] == 0
    date = "coalesce(logical_date, run_after)" if release >= "3" else "execution_date"
    kept = site.sql(f"SELECT dag_id, run_id, {date} AT TIME ZONE 'UTC' FROM dag_run")
    assert [run_id for dag_id, run_id, _ in kept if dag_id == "etl"] == ["scheduled__2026-11-03T00:00:00+00:00"]
    assert len([run for run in kept if run[0] == "report.monthly"]) == 1

    def is_kept(path):
        return any(
            path.startswith(f"dag_id={dag_id}/run_id={run_id}/")
            or (path.startswith(f"{dag_id}/") and f"/{date.isoformat()}+" in path)
            for dag_id, run_id, date in kept
        )

    assert {path for path in site.files() if not is_parser_log(path)} == set(filter(is_kept, files))
    assert empty_folders_in(site.logs) == set()
    worker.run(location, restore, archive)
    assert site.rows() == rows


@pytest.mark.parametrize("release", EVERY_RELEASE)
def test_every_log_is_found_once_each_dag_has_newer_runs(release, postgres, tmp_path):
    site = load(release, postgres, tmp_path)
    old, fresh = site.run_ids(), set()
    for (dag_id,) in site.sql("SELECT DISTINCT dag_id FROM dag_run"):
        site.versions[dag_id] = [None]
        kind = site.column("SELECT max(run_type) FROM dag_run WHERE dag_id = :dag_id", dag_id=dag_id)[0]
        fresh |= site.add_run(dag_id, 0, date=NOW + timedelta(days=400), run_type=kind)["files"]
    for event in site.tables.keys() & {"asset_event"}:
        site.insert(event, asset_id=site.column("SELECT id FROM asset")[0], timestamp=NOW)

    site.clean()

    assert site.run_ids().isdisjoint(old)
    assert {path for path in site.files() if not is_parser_log(path)} == fresh
