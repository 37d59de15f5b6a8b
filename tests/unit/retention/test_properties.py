"""Random histories, against what any clean-up promises."""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.airflow_ops.toolkit.plugins.module_utils.retention.ids import Ids

RUN = st.fixed_dictionaries(
    {
        "dag_id": st.sampled_from(["a", "a.b", "scheduler"]),
        "days": st.sampled_from([1, 10, 29, 31, 45, 100]),
        "state": st.sampled_from(["success", "success", "success", "failed", "failed", "running"]),
        "run_type": st.sampled_from(["scheduled", "scheduled", "manual", "backfill"]),
        "name": st.lists(st.sampled_from(["x", "y", "task_id=a", "é [*]", "%s"]), min_size=1, max_size=2).map("/".join),
        "task": st.sampled_from([{}, {}, {"tries": 2}, {"map_index": 0}, {"state": "deferred"}]),
    }
)
RULES = st.lists(
    st.sampled_from(
        [
            {"dags": "a", "days": 7},
            {"state": "failed", "days": 90},
            {"keep_last": 2},
            {"dags": "a.*", "days": "forever"},
        ]
    ),
    max_size=2,
)


@pytest.mark.parametrize("kind", ["2.11", "3.4 sqlite"])
@settings(max_examples=15)
@given(
    described=st.lists(RUN, min_size=8, max_size=16, unique_by=lambda run: (run["dag_id"], run["name"])), rules=RULES
)
def test_the_plan_is_what_goes_and_a_kept_run_loses_nothing(new_site, kind, described, rules):
    site = new_site(kind)
    runs = []
    for number, each in enumerate([*described, {**described[0], "name": "last", "days": 0, "task": {}}]):
        columns = {"state": each["state"], "run_type": each["run_type"], "run_id": each["name"]}
        runs.append(site.add_run(each["dag_id"], each["days"] + number / 100, tasks=[], **columns))
        site.add_task(runs[-1], "a", rich=True, **each["task"])
    tables = [name for name, table in site.tables.items() if {"dag_id", "run_id"} <= set(table.columns.keys())]

    def rows_by_run():
        return Counter((name, *row) for name in tables for row in site.sql(f"SELECT dag_id, run_id FROM {name}"))

    before = rows_by_run()
    site.clean(rules=rules)

    kept = [run for run in runs if run["id"] in site.run_ids()]
    keys = {(run["dag_id"], run["run_id"]) for run in kept}
    staying, after = {key: count for key, count in before.items() if key[1:] in keys}, rows_by_run()
    assert {key: count for key, count in after.items() if key[1:] in keys or key[0] != "log"} == staying
    assert site.files() == set().union(*(run["files"] for run in kept))

    def life(run):
        matching = [
            float(str(rule["days"]).replace("forever", "inf"))
            for rule in rules
            if "days" in rule
            and (rule.get("dags", "").replace("*", "b") == run["dag_id"] or rule.get("state") == run["state"])
        ]
        return max(matching, default=30)

    for run in runs:
        alive = run["state"] == "running" or run["tasks"][0]["state"] == "deferred"
        peers = [other for other in runs if other["dag_id"] == run["dag_id"]]
        newer = [other for other in peers if other["days"] < run["days"]]
        if alive or run["days"] < life(run) or not newer:
            assert run in kept
        elif all(other["state"] != "running" for other in peers) and len(newer) >= 2:
            replaced = any(other["state"] == "success" for other in newer) and any(
                other["run_type"] != "manual" for other in newer
            )
            assert run not in kept or not replaced


@given(st.sets(st.integers(0, 2**40)), st.integers(0, 2**40))
def test_ids_survive_packing(ids, other):
    unpacked = Ids.unpack(Ids(ids).pack())
    assert list(unpacked) == sorted(ids)
    assert all(each in unpacked for each in ids) and (other in unpacked) == (other in ids)
