import json
import sqlite3
from contextlib import closing

import pytest

from ansible_collections.airflow_ops.toolkit.plugins.module_utils.errors import ToolkitError
from harness.airflow import Airflow, on_sqlite
from harness.releases import CURRENT

OLDER = [pytest.param(name, marks=pytest.mark.releases) for name in ("2.0", "2.3", "3.0")]
HELPER = '"""Shared by our Airflow DAGs."""\nRETRIES = 2\n'
ASK = """
import json, os, sys
from airflow.utils.file import find_path_from_directory
print(json.dumps([os.path.relpath(path, "dags") for path in find_path_from_directory(os.path.abspath("dags"), ".airflowignore")]))
"""  # noqa: E501


def hidden_by_airflow(airflow):
    visible = json.loads(airflow.run("-c", ASK).splitlines()[-1])
    return sorted({str(path.relative_to(airflow.dags)) for path in airflow.dags.rglob("*.py")} - set(visible))


def test_a_pattern_that_hides_a_dag_is_refused_unless_meant(tmp_path, tune_ignore, write, dag_source):
    airflow = Airflow("2.11", tmp_path)
    write(airflow.dags, {"sales_latest.py": dag_source("sales"), "test_util.py": HELPER})
    with pytest.raises(ToolkitError, match=r"'test' would hide sales_latest\.py, which defines the DAG sales\."):
        tune_ignore(airflow, patterns=["test", "other"])
    assert not (airflow.dags / ".airflowignore").exists()

    meant = tune_ignore(airflow, patterns=["test"], hidden_dags=["sales"])
    assert meant["hidden"] == ["sales_latest.py", "test_util.py"]

    # A DAG that arrives under a pattern of ours is found, although Airflow never sees it.
    write(airflow.dags, {"contest.py": dag_source("contest"), "test_broken.py": "import airflow, absent\nmake_dag()"})
    with pytest.raises(ToolkitError, match=r"defines the DAG contest\. 'test' would hide test_broken.py, which may"):
        tune_ignore(airflow, patterns=["test"], hidden_dags=["sales"])


@pytest.mark.parametrize("release", [*CURRENT, *OLDER])
def test_a_mixed_file_hides_what_airflow_hides(release, tmp_path, tune_ignore, write):
    airflow = Airflow(release, tmp_path)
    names = "a_old.py keep_old.py tmp_1.py lib/x.py sub/lib/y.py mylib.py sub/b.py sub/c.py a+[b].py sub/a+[b].py"
    write(airflow.dags, dict.fromkeys([*names.split(), "x_draft.py", "sub/y_draft.py", "x_draft_py.py"], ""))
    glob = "a_*.py" if release == "2.0" else "*_old.py"
    own = f"{glob}\r\n^tmp_\\d+\\.py$\r\nlib/  # ours\r\n!keep_old.py"
    write(airflow.dags, {".airflowignore": own, "sub/.airflowignore": "c.py\n"})
    result = tune_ignore(airflow, patterns=[{"path": "a+[b].py"}, {"glob": "*_draft.py"}], propose=False)

    assert result["hidden"] == hidden_by_airflow(airflow)
    assert {"a+[b].py", "x_draft.py", "sub/y_draft.py", "lib/x.py", "sub/c.py"} <= set(result["hidden"])
    assert not {"sub/a+[b].py", "x_draft_py.py"} & set(result["hidden"])
    assert [each["line"] for each in result["flagged"]] == ([2] if airflow.version >= (3,) else [1, 4])
    assert (airflow.dags / ".airflowignore").read_bytes().startswith(own.encode() + b"\r\n# BEGIN")


@pytest.mark.parametrize("release", [CURRENT[1], *OLDER[:1]])
def test_proposals_are_applied_on_request_and_give_way_to_a_dag(
    release, tmp_path, tune_ignore, write, dag_source, snapshot
):
    airflow = Airflow(release, tmp_path)
    files = {
        "real.py": "import util\n" + dag_source("real"),
        "util.py": HELPER,
        "sub/util.py": dag_source("namesake"),
        "lib/grows up.py": HELPER,
        "plain.py": "X = 1\n",
        "broken.py": HELPER + "import absent\n",
        "factory.py": HELPER + "for team in []:\n    build(team)\n",
        "script.py": f"{HELPER}open({str(tmp_path / 'ran')!r}, 'w')\n",
        "retired.py": dag_source("retired"),
        ".airflowignore": "script.py\nretired.py\n",
    }
    write(airflow.dags, files)
    before = snapshot(tmp_path)
    proposed = tune_ignore(airflow)
    assert snapshot(tmp_path) == before
    assert [each["file"] for each in proposed["proposals"]] == ["lib/grows up.py", "util.py"]
    assert all(each["cpu_seconds"] > 0 and not each["applied"] for each in proposed["proposals"])
    assert "'retired.py' hides retired.py, which seems to define a DAG" in proposed["warnings"][0]

    applied = tune_ignore(airflow, apply_proposals=True)
    assert hidden_by_airflow(airflow) == ["lib/grows up.py", "retired.py", "script.py", "util.py"]
    assert applied["workload"]["files"] == proposed["workload"]["files"] - 2 == 4

    write(airflow.dags, {"lib/grows up.py": dag_source("grown")})
    later = tune_ignore(airflow)
    assert later["hidden"] == ["retired.py", "script.py", "util.py"]
    assert "lib/grows up.py may now define a DAG" in later["warnings"][-1]
    assert not (tmp_path / "ran").exists()


def test_a_dag_that_only_the_scheduler_has_seen_counts(tmp_path, tune_ignore, write):
    airflow = on_sqlite("2.11", tmp_path)
    write(airflow.dags, {"dynamic.py": HELPER})
    with closing(sqlite3.connect(tmp_path / "airflow.db")) as database, database:
        columns = "dag_id, fileloc, is_active, max_active_tasks, has_task_concurrency_limits"
        columns += ", max_consecutive_failed_dag_runs"
        database.execute(
            f"INSERT INTO dag ({columns}) VALUES ('seen', ?, 1, 1, 0, 0)", [str(airflow.dags / "dynamic.py")]
        )
    with pytest.raises(ToolkitError, match="defines the DAG seen"):
        tune_ignore(airflow, patterns=["dynamic"])


def test_a_change_of_syntax_may_not_hide_a_dag(tmp_path, tune_ignore, write, dag_source):
    airflow = Airflow("3.4", tmp_path)
    write(airflow.dags, {"latest.py": dag_source("latest"), ".airflowignore": "test\n"})
    with pytest.raises(ToolkitError, match=r"'test' would hide latest\.py"):
        tune_ignore(airflow, syntax="regexp")


def test_lines_that_airflow_reads_otherwise_than_they_look(tmp_path, tune_ignore, write):
    airflow = Airflow("2.11", tmp_path)
    write(airflow.dags, {"lib/a.py": "", ".airflowignore": "\ufefflib\nlib \n^(?!keep)\n.*_old\\.py$\n"})
    result = tune_ignore(airflow, propose=False)
    assert result["hidden"] == []
    problems = [each["problem"] for each in result["flagged"]]
    assert len(problems) == 3
    assert all(
        word in problem for word, problem in zip(["byte-order", "white space", "skipped"], problems, strict=True)
    )


@pytest.mark.releases
def test_a_pattern_that_would_crash_an_old_scheduler_is_refused(tmp_path, tune_ignore):
    with pytest.raises(ToolkitError, match=r"fail to list any DAG: '\*\.bak'"):
        tune_ignore(Airflow("2.0", tmp_path), patterns=["lib", "*.bak"])


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("a#b", "no #"),
        ("a\nb", "one line"),
        ("", "one line"),
        ({"file": "a"}, "must be text"),
        ({"regexp": "a"}, "glob:"),
    ],
)
def test_a_pattern_that_cannot_be_written_is_refused(pattern, message, tmp_path, tune_ignore):
    with pytest.raises(ToolkitError, match=message):
        tune_ignore(Airflow("3.4", tmp_path), patterns=[pattern])
