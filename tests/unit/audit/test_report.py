"""A big folder's report, from measurements that are given."""

import pytest

from ansible_collections.airflow_ops.toolkit.plugins.plugin_utils.audit.audit import run_audit
from ansible_collections.airflow_ops.toolkit.plugins.plugin_utils.audit.host import Host
from ansible_collections.airflow_ops.toolkit.plugins.plugin_utils.audit.page import parts, render_page
from ansible_collections.airflow_ops.toolkit.plugins.plugin_utils.audit.summary import summarize

AIRFLOW = {
    "release": "2.11.2",
    "dags_dir": "/dags",
    "min_file_process_interval": 30,
    "dagbag_import_timeout": 30,
    "parsing_processes": 2,
    "not_audited": [],
}
OPTIONS = {
    "min_seconds": 0.05,
    "patch": True,
    "schedules": False,
    "fail_on": [],
    "max_seconds": None,
    "max_calls": None,
}
FILES = [f"team_{number % 20}/dag_{number}.py" for number in range(1000)]


def parsed(name):
    """Each file pays half a second for one helper's import. The last is also slower than Airflow allows."""
    seconds = 31 if name == FILES[-1] else 0.6
    line = {"chain": [[name, 3], ["helper.py", 1]], "seconds": 0.5, "imports": "pandas", "calls": None, "loads": None}
    return {
        "file": name,
        "status": "ok",
        "error": None,
        "dags": [name],
        "tasks": 1,
        "notes": {},
        "seconds": seconds,
        "cpu_seconds": 0.6,
        "inspected": {"costs": {"lines": [line], "fingerprints": {}, "ran": []}},
    }


def in_slices_of_300(order):
    if order["name"] == "read":
        return {}
    files = order["files"] or FILES
    return {"files": list(map(parsed, files[:300])), "pending": files[300:], "empty_dag": {}}


@pytest.fixture(scope="module")
def report():
    return run_audit(Host(in_slices_of_300, lambda line: None), AIRFLOW, OPTIONS)[0]


def test_slices_add_up_and_a_shared_line_is_one_cause(report):
    assert sorted(file["file"] for file in report["files"]) == sorted(FILES)
    assert [(cause["file"], cause["seconds"], len(cause["dag_files"])) for cause in report["causes"]] == [
        ("helper.py", 500, 1000)
    ]
    assert sum(parts(report["files"]).values()) == pytest.approx(report["totals"]["seconds"])


def test_parsing_takes_no_more_cores_than_it_has_processes(report):
    assert report["totals"]["core_share"] == 2


def test_the_summary_stays_short_and_names_a_file_that_airflow_would_give_up_on(report):
    lines = summarize(report, None, False)
    assert len(lines) < 30
    assert f"  {FILES[-1]}: Takes 31.0 s, and Airflow gives up at dagbag_import_timeout (30 s)" in lines


def test_the_page_lists_every_file_and_folds_all_but_the_slowest(report):
    shown, folded = render_page(report).split("<summary>975 more files</summary>")
    assert (shown.count('class="file"'), folded.count('class="file"')) == (25, 975)
