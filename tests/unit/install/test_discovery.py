import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.airflow_ops.toolkit.plugins.module_utils.errors import ToolkitError
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.install.envfile import entries, read_env_file
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.install.install import Install
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.install.interpreter import find_interpreter
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.install.location import Location
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.install.secrets import mask_url


def fake_environment(folder):
    (folder / "bin").mkdir(parents=True)
    (folder / "bin/airflow").touch(mode=0o755)
    (folder / "pyvenv.cfg").touch()
    return str(folder / "bin/python")


def test_the_nearest_environment_wins_and_two_equally_near_are_refused(tmp_path):
    home = tmp_path / "opt/home"
    home.mkdir(parents=True)
    location = Location(str(home), env={"PATH": str(tmp_path / "on_path/bin"), "HOME": str(tmp_path)})
    assert find_interpreter(location) is None
    for folder in (tmp_path / "on_path", tmp_path / "opt/venv", home / ".venv"):
        assert fake_environment(folder) == find_interpreter(location)
    fake_environment(home / "old")
    with pytest.raises(ToolkitError, match="Several Airflows"):
        find_interpreter(location)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("", "No database is set"),
        ("[database]\nsql_alchemy_conn_secret = x", "secrets backend. Set airflow_db_url"),
        ("[database]\nsql_alchemy_conn_cmd = false hunter2", "ended with status 1"),
        ("[database]\nsql_alchemy_conn = $UNSET", "not a database URL"),
        ("[database]\nsql_alchemy_conn = mysql://a:hunter2%40@h/d", "lone %"),
        (
            "[database]\nsql_alchemy_conn = mysql://a:hunter2@h/d\n[core]\nsql_alchemy_conn = sqlite:///x",
            "unknown which",
        ),
        ("[core]\nmysql //a hunter2", "line 2"),
        ("\ufeff[core]", "byte-order mark"),
    ],
)
def test_a_database_that_cannot_be_resolved_is_never_guessed(tmp_path, config, message):
    (tmp_path / "airflow.cfg").write_text(config)
    with pytest.raises(ToolkitError, match=message) as error:
        _ = Install(Location(str(tmp_path))).database
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    "text",
    [
        "A=b c",
        "export A='b c'\n",
        '\ufeff# note\r\n\r\nA="b c" # why\r\n',
        "  A = b c  \n",
        "A=old\n;x\nA=b\\ c",
        'B="1\n2"\nA=b c',
    ],
)
def test_environment_files_as_people_save_them(tmp_path, text):
    (tmp_path / "env").write_bytes(text.encode())
    assert read_env_file(str(tmp_path / "env"))["A"] == "b c"


@pytest.mark.parametrize("line", ["AIRFLOW_X=a #b", "AIRFLOW_X=$(cat f)", "A='open", "source other"])
def test_a_line_that_readers_disagree_on_is_named(line):
    with pytest.raises(ToolkitError, match="env, line 2"):
        list(entries(f"OK=1\n{line}\n", "env"))


@given(st.text(min_size=1).map("hunter{}2".format))
def test_no_password_survives_masking(password):
    assert mask_url(f"postgresql://me:{password}@host/db") == "postgresql://me:********@host/db"
    assert mask_url("postgresql://host/db?password=hunter2&x=1") == "postgresql://host/db?password=********&x=1"
