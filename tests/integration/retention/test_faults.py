import pytest

from harness.faults import Trial


@pytest.fixture(scope="module")
def trial(postgres, tmp_path_factory):
    return Trial(postgres, tmp_path_factory.mktemp("faults"))


@pytest.mark.parametrize(
    ("kind", "point"), [("kill", 0.3), ("kill", 0.6), ("kill", 0.8), ("drop", 0.65), ("full", 0.5)]
)
def test_a_broken_clean_up_loses_nothing_and_a_rerun_finishes(trial, kind, point):
    assert trial.run(kind, point) == []
