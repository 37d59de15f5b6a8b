from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.airflow_ops.toolkit.plugins.module_utils.probes.schedules.findings import failure, merge
from ansible_collections.airflow_ops.toolkit.plugins.plugin_utils.schedule_report import fragment


def answer(findings=(), firings=()):
    return {"zone": "UTC", "dags": 1, "findings": list(findings), "firings": list(firings), "notes": []}


def finding(dag_id, text="text"):
    return {"kind": "naive_date", "file": text, "line": 3, "dag_id": dag_id, "message": text, "fix": text}


def test_dags_of_different_slices_share_a_finding():
    result = merge([answer([finding("a")]), answer([finding("b")])])
    assert [each["dags"] for each in result["findings"]] == [["a", "b"]]
    assert failure(result, ["moving_start"]) is None
    assert "1 naive_date" in failure(result, ["any"])


def test_runs_on_different_days_do_not_add_up():
    monday, tuesday = ({"minutes": [day * 1440 + 61], "dags": [f"d{day}"], "tasks": day + 2} for day in (0, 1))
    result = merge([answer(firings=[monday]), answer(firings=[tuesday, {**tuesday, "dags": ["more"]}])])
    assert result["heat_map"][1][1] == sum(map(sum, result["heat_map"])) == 6
    assert result["peaks"] == [{"time": "01:01", "days": "Tuesday", "tasks": 6, "dags": ["d1", "more"]}]


@given(st.lists(st.tuples(st.integers(0, 10079), st.integers(1, 5000)), min_size=1, max_size=5))
def test_every_busy_minute_gets_a_square(starts):
    firings = [{"minutes": [minute], "dags": ["a"], "tasks": tasks} for minute, tasks in starts]
    assert fragment(merge([answer(firings=firings)])).count("<title>") == len({minute % 1440 for minute, _ in starts})


def test_users_text_stays_text():
    text = "<img src=x>"
    page = fragment(merge([answer([finding(text, text)], [{"minutes": [0], "dags": [text], "tasks": 1}])]))
    assert "<img" not in page and page.count("&lt;img src=x&gt;") == 5
