import pytest

from ansible_collections.airflow_ops.toolkit.plugins.module_utils.tuning.evidence import builds_dags


@pytest.mark.parametrize(
    ("source", "builds"),
    [
        ("with models.DAG('a'): pass", True),
        ("@dag(schedule=None)\ndef sales(): pass\nsales()", True),
        ("if enabled:\n    create_dag('a')", True),
        ("for row in rows:\n    make(row)", True),
        ("globals().update(found)", True),
        ("def make():\n    return DAG('a')", False),
        ("if __name__ == '__main__':\n    DAG('a').test()", False),
        ("log = logging.getLogger(dagger())", False),
    ],
)
def test_only_what_runs_on_import_counts(source, builds, tmp_path):
    (tmp_path / "file.py").write_text(source)
    assert builds_dags(str(tmp_path / "file.py"), loops_count=True) == builds
