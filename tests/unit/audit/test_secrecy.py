import pytest

from ansible_collections.airflow_ops.toolkit.plugins.module_utils.probes import failures, targets


@pytest.mark.parametrize(
    ("command", "program"),
    [
        (["/usr/bin/curl", "-u", "me:secret"], "curl"),
        (["/bin/sh", "-c", "TOKEN='a secret' aws s3 ls"], "aws"),
        (b"git rev-parse secret", "git"),
    ],
)
def test_a_command_is_named_by_its_program(command, program):
    assert targets.program(command) == program


@pytest.mark.parametrize(
    ("host", "target"),
    [("db.example", "db.example:1"), ("https://me:secret@db.example/x?key=secret", "db.example:1"), (b"::1", "::1:1")],
)
def test_an_address_drops_login_and_query(host, target):
    assert targets.address(host, 1) == target


@pytest.mark.parametrize(
    ("line", "raised", "shown"),
    [
        ("import nope", "ModuleNotFoundError: No module named 'nope'", "ModuleNotFoundError: No module named 'nope'"),
        ("raise RuntimeError('no config')", "RuntimeError: no config", "RuntimeError: no config"),
        ("raise RuntimeError(f'bad {token}')", "RuntimeError: bad secret", "RuntimeError"),
        ("get(url)", "requests.exceptions.ConnectionError: url: /?key=secret\nHint: secret", "ConnectionError"),
    ],
)
def test_an_error_keeps_its_message_only_if_that_holds_no_value(tmp_path, line, raised, shown):
    (tmp_path / "a.py").write_text(line + "\n")
    text = f'Traceback (most recent call last):\n  File "{tmp_path}/a.py", line 1, in <module>\n    {line}\n{raised}\n'
    expected = {"status": "error", "error": shown, "error_at": {"file": "a.py", "line": 1}}
    assert failures.from_traceback(text, str(tmp_path)) == expected
