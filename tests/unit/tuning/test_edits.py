import os
import subprocess

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from ansible_collections.airflow_ops.toolkit.plugins.module_utils.errors import ToolkitError
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.install.settings import parse_config
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.tuning import files
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.tuning.cfgedit import with_options
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.tuning.envedit import variables_in, with_variables

LINES = ["[a]", "[b] # note", "[DEFAULT]", "x = 1", "x:2", "y=u:v", "y =", "z : p=q", "# x = 3", "; [b]", "", "more"]
config_texts = st.builds(
    lambda lines, ending, last: ending.join(["[c]", *map("".join, lines)]) + ending * last,
    st.lists(st.tuples(st.sampled_from(["", "", "  ", "\t"]), st.sampled_from(LINES)), max_size=8),
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
)
values = st.text("ab %$#;=:'\"\\`é[]", max_size=8).map(str.strip)


def options_in(text):
    parser = parse_config(text.replace("\r\n", "\n"), "airflow.cfg")
    return {(section, key): value for section, own in parser._sections.items() for key, value in own.items()}


@given(config_texts, st.tuples(st.sampled_from("abc"), st.sampled_from("xyw")), values)
def test_an_edit_sets_one_option_and_keeps_every_comment(text, name, value):
    try:
        before = options_in(text)
    except ToolkitError:
        assume(False)
    edited = with_options(text, {name: value})

    assert options_in(edited) == {**before, name: value.replace("%", "%%")}
    assert edited.count("# x = 3") == text.count("# x = 3")
    assert with_options(edited, {name: value}) == edited


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("[a]\r\n# x = 0\r\nx:1\r\ny = 2", "[a]\r\n# x = 0\r\nx:9\r\ny = 2"),
        ("[a]\nx =\n", "[a]\nx = 9\n"),
        ("[a]\nx = 1\n# why\n  2\ny = 2\n", "[a]\nx = 9\n# why\ny = 2\n"),
        ("[a]\n  y = 2\n", "[a]\n  x = 9\n  y = 2\n"),
        ("[b]\ny = 1\n  x = 1", "[b]\ny = 1\n  x = 1\n\n[a]\nx = 9\n"),
    ],
)
def test_other_bytes_stay(before, after):
    assert with_options(before, {("a", "x"): "9"}) == after


@given(values, st.sampled_from(["", "A=1", "export A='1' # why\nB=2\n", 'A=0\nA="1\n2"\nB=2']))
def test_a_shell_reads_the_value_that_was_written(value, text):
    edited = with_variables(text, "env", {"A": value})
    shell = subprocess.run(["sh", "-c", edited + '\nprintf %s "$A"'], capture_output=True, text=True)

    assert shell.stdout == value
    assert variables_in(edited, "env") == {**variables_in(text, "env"), "A": value}


def test_a_new_variable_is_exported_like_its_neighbours():
    assert with_variables("export A=1 \r\n", "env", {"B": "2"}) == "export A=1 \r\nexport B=2\r\n"


def test_a_write_goes_through_a_link_and_never_over_a_newer_file(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_text("old")
    link.symlink_to(real)
    files.replace(str(link), "old", "new", 0o600)
    assert link.is_symlink()
    assert real.read_text() == "new"

    files.replace(str(link), "old", "new", 0o600)
    with pytest.raises(ToolkitError, match="someone else"):
        files.replace(str(link), "old", "other", 0o600)
    assert real.read_text() == "new"


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "file").write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(ToolkitError, match="No space left"):
        files.replace(str(tmp_path / "file"), "old", "new", 0o600, backup=True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"file": "old"}


@pytest.mark.parametrize(("text", "cause"), [("# ours\rA=1\r", "carriage return"), ("\ufeffA=1\n", "byte-order mark")])
def test_an_environment_file_that_services_misread_is_refused(text, cause):
    with pytest.raises(ToolkitError, match=cause):
        variables_in(text, "env")


def test_another_users_file_is_refused_before_it_loses_its_owner(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(os, "geteuid", lambda: tmp_path.stat().st_uid + 1)
    with pytest.raises(ToolkitError, match="keep its owner"):
        files.require_replaceable(str(tmp_path / "file"))
