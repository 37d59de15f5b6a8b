from datetime import datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.airflow_ops.toolkit.plugins.module_utils.errors import ToolkitError
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.retention.policy import Policy
from ansible_collections.airflow_ops.toolkit.plugins.plugin_utils.retention_variables import misspelt

NOW = datetime(2027, 1, 4, 12, tzinfo=timezone.utc)


@pytest.mark.parametrize(
    ("options", "cutoff"),
    [
        ({}, "2026-12-05 12:00"),
        ({"days": " 7 "}, "2026-12-28 12:00"),
        ({"days": 7.0}, "2026-12-28 12:00"),
        ({"days": "", "before": "2026-11-30"}, "2026-11-30 00:00"),
        ({"before": "2026-11-30T18:00:00Z"}, "2026-11-30 18:00"),
        ({"before": "2026-11-30 18:00 UTC"}, "2026-11-30 18:00"),
        ({"before": "2026-1-3 8:00:00.5+0130"}, "2026-01-03 06:30"),
        ({"before": "2026-11-30T18:00-05"}, "2026-11-30 23:00"),
    ],
)
def test_cutoffs_as_people_type_them(options, cutoff):
    assert f"{Policy(options, NOW).cutoff:%Y-%m-%d %H:%M}" == cutoff


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"days": days}, "retention_days must be a whole number") for days in (-1, "30d", 1.5, True, "", [3])),
        *(({"before": text}, "must look like") for text in ("01/02/2026", "2026-13-01", "yesterday", 20261130)),
        ({"before": "2027-02-01"}, "in the future"),
        ({"days": 3, "before": "2026-01-01"}, "not both"),
        ({"rules": [{"dag": "a", "days": 1}]}, "Did you mean dags"),
        ({"rules": [{"dags": "a"}]}, "needs days"),
        ({"rules": [{"dags": [], "days": 1}]}, "must be a DAG id"),
        ({"rules": [{"dags": None, "days": 1}]}, "must be a DAG id"),
        ({"rules": [{"state": "failure", "days": 1}]}, "success or failed"),
        ({"rules": [{"log_days": 31}]}, "cannot outlive"),
        ({"rules": ["a"]}, "must be a mapping"),
    ],
)
def test_a_bad_value_is_named(options, message):
    with pytest.raises(ToolkitError, match=message):
        Policy(options, NOW)


def test_an_exception_frees_a_dag_for_a_shorter_rule():
    policy = Policy(
        {"rules": [{"dags": "etl_*", "except": "etl_noisy", "days": 60}, {"dags": "etl_noisy, x", "days": 7}]}, NOW
    )
    assert [(NOW - policy.cutoffs(dag, "success").rows).days for dag in ("etl_a", "etl_noisy", "other")] == [60, 7, 30]


RULE = st.fixed_dictionaries(
    {"days": st.integers(10, 99)},
    optional={"dags": st.sampled_from(["a", "*"]), "state": st.just("failed"), "log_days": st.integers(0, 10)},
)


@given(st.lists(RULE, max_size=4), st.sampled_from(["a", "b"]), st.sampled_from(["success", "failed"]))
def test_order_does_not_matter_and_logs_never_outlive_rows(rules, dag_id, state):
    life = Policy({"rules": rules}, NOW).cutoffs(dag_id, state)
    assert life == Policy({"rules": rules[::-1]}, NOW).cutoffs(dag_id, state)
    assert life.rows <= life.logs <= NOW - timedelta(0)


@pytest.mark.parametrize("name", ["retention_day", "retension_days", "RETENTION_DAYS", "retention_archive"])
def test_a_misspelt_variable_is_caught(name):
    assert "Did you mean retention_" in misspelt(["retention_days", name], [])
    assert misspelt(["retention_days", "return_code", "log_retention_days", name], [name]) is None
