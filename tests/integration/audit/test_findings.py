"""One folder with a planted case of each kind, audited through the playbook on each release."""

import re
import sqlite3
import subprocess
import zipfile
from contextlib import closing

import pytest

from benchmarks.audit_folders import HEAD, START, Audit, dag_file, planted, share_on_planted_lines, slow_server, write
from harness.airflow import on_sqlite
from harness.releases import CURRENT
from harness.servers import free_port

SECRET = "hunter2-sekrit"
VARIABLES = f"""{HEAD}
from airflow.models import Variable
try:
    from airflow.providers.standard.operators.bash import BashOperator
except ImportError:
    from airflow.operators.bash import BashOperator

TOKEN = Variable.get("at_top")  # variable at_top
Variable.set("written", TOKEN)  # variable written

with DAG("variables_" + str(len(TOKEN)), {START}) as dag:
    @task
    def inside():
        return Variable.get("in_task")

    inside()
    BashOperator(task_id="argument", bash_command=Variable.get("in_argument", "true"))  # variable in_argument
    BashOperator(task_id="template", bash_command="echo {{{{ var.value.in_template }}}}")
"""
LIBRARY = """\
import http.client

class Client:
    def __init__(self, port, token):
        self.connection = http.client.HTTPConnection("127.0.0.1", port)
        self.fetch(token)

    def fetch(self, token):
        self.connection.request("GET", "/?token=" + token)
        self.connection.getresponse().read()
"""
CALLS = """\
import contextlib, os, socket, sqlite3, subprocess
from concurrent.futures import ThreadPoolExecutor
import vendor_sdk
from airflow.hooks.base import BaseHook

client = vendor_sdk.Client({port}, "{secret}")  # network 127.0.0.1:{port}
client.fetch("{secret}")  # network 127.0.0.1:{port}
BaseHook.get_connection("warehouse")  # connection warehouse
subprocess.run("TOKEN='{secret} x' echo {secret}", shell=True)  # subprocess echo
os.system("true {secret}")  # subprocess true
sqlite3.connect("{home}/own.db")  # database {home}/own.db
sqlite3.connect(":memory:")
print("{secret}")  # print output
import psycopg2
with contextlib.suppress(psycopg2.Error):
    psycopg2.connect("postgresql://me:{secret}@127.0.0.1:{closed}/sales")  # database 127.0.0.1:{closed}/sales
ADDRESS = ("127.0.0.1", {port})
list(ThreadPoolExecutor().map(socket.create_connection, [ADDRESS]))  # network 127.0.0.1:{port}
socket.create_connection(("127.0.0.1", {closed}))  # network 127.0.0.1:{closed}
"""
USES_IN_TASK = (
    '{imports}\nwith DAG("{name}", '
    + START
    + "{more}) as dag:\n    task(lambda: 1)\n\n\ndef work():\n    return {use}\n"
)
BIG_HELPER = """\
import heavy_model

def label(name):
    return name.title()

def predict(rows, model=heavy_model.VALUE):
    return model

def score(rows):
    return predict(rows)
"""


def task_user(name, imports, use, more=""):
    return HEAD + USES_IN_TASK.format(name=name, imports=imports, use=use, more=more)


def folder(home, port):
    return {
        **planted(port),
        "variables.py": VARIABLES,
        "calls.py": dag_file("calls", CALLS.format(port=port, closed=free_port(), secret=SECRET, home=home)),
        "chain.py": task_user("chain", "from lib import first", "first.value()"),
        "lib/__init__.py": "",
        "lib/first.py": "from . import second\n\n\ndef value():\n    return second.VALUE\n",
        "lib/second.py": "import time\n\ntime.sleep(2)\nVALUE = 1\n",
        "lib/big.py": BIG_HELPER,
        "small_user.py": dag_file("small_user", "from lib.big import label\nlabel('a')"),
        "hangs.py": dag_file("hangs", "import time\ntime.sleep(600)  # stops"),
        "fine.py": dag_file("fine"),
        "exits.py": dag_file("exits", "import sys\nsys.exit(3)  # stops"),
        "crashes.py": dag_file("crashes", "import ctypes\nctypes.string_at(0)  # stops"),
        "grows.py": dag_file("grows", "import time\nblock = b'x' * 400_000_000; time.sleep(600)  # stops"),
        "raises.py": dag_file("raises", "from airflow.models import Variable\nint(Variable.get('at_top'))  # stops"),
        "ignored.py": dag_file("ignored", "raise RuntimeError"),
        ".airflowignore": "ignored.py\n",
        "<img src=x>.py": dag_file("markup"),
        "moving.py": task_user("moving", "import uuid", "1", ", description=str(uuid.uuid4())"),
        # Looks movable, but importing the library changes the DAG.
        "harmed.py": task_user(
            "harmed", "import os\nimport heavy_setter", "heavy_setter", ", description=os.getenv('SET')"
        ),
        "callback.py": task_user("callback", "from lib.alerts import ARGS", "1", ", default_args=ARGS"),
        "lib/alerts.py": "import heavy_mail\ndef notify(_): heavy_mail.send()\nARGS = {'on_failure_callback': notify}",
        "lost.py": task_user(
            "lost", f"import sys\nsys.path.append('{home}/extra')\nimport heavy_far\nsys.path.pop()", "heavy_far"
        ),
    }


def snapshot(airflow):
    with closing(sqlite3.connect(airflow.home / "airflow.db")) as database:
        rows = list(database.iterdump())
    return rows, {path: path.is_file() and path.read_bytes() for path in airflow.dags.rglob("*")}


@pytest.fixture(
    scope="module",
    params=[*CURRENT, *(pytest.param(release, marks=pytest.mark.releases) for release in ("2.0", "2.3", "3.0"))],
)
def audit(request, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    airflow = on_sqlite(request.param, home, PYTHONPATH=f"{home}/libraries", AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT="10")
    slow = "import time\ntime.sleep(0.2)\nVALUE = 1\n"
    write(home / "libraries", {"vendor_sdk.py": LIBRARY, "heavy_model.py": slow, "heavy_mail.py": slow})
    write(
        home, {"libraries/heavy_setter.py": slow + "import os\nos.environ['SET'] = 'yes'\n", "extra/heavy_far.py": slow}
    )
    with closing(sqlite3.connect(home / "airflow.db")) as database, database:
        database.execute("INSERT INTO variable (key, val, is_encrypted) VALUES ('at_top', ?, 0)", [SECRET])
        database.execute(
            "INSERT INTO connection (conn_id, conn_type, password, is_encrypted, is_extra_encrypted) "
            "VALUES ('warehouse', 'http', ?, 0, 0)",
            [SECRET],
        )
    with slow_server() as port:
        sources = folder(home, port)
        write(airflow.dags, sources)
        with zipfile.ZipFile(airflow.dags / "packed.zip", "w") as archive:
            archive.writestr("packed.py", dag_file("packed", "import heavy_mail"))
        before = snapshot(airflow)
        limits = {"dag_audit_timeout": 7, "dag_audit_memory_mb": 200, "dag_audit_processes": 4}
        done = Audit(airflow, "-v", dag_audit_max_seconds=1.9, dag_audit_max_calls=0, **limits)
    assert done.report, done.output
    done.airflow, done.sources, done.planted, done.before = airflow, sources, planted(port), before
    return done


def found(audit, file, *kinds):
    return [finding for finding in audit.files[file]["findings"] if finding["kind"] in kinds]


def marked(audit, file, pattern):
    lines = enumerate(audit.sources[file].splitlines(), 1)
    return {(number, *match.groups()) for number, line in lines if (match := re.search(pattern, line))}


@pytest.mark.parametrize("file", ["variables.py", "calls.py"])
def test_exactly_the_calls_made_while_parsing_are_reported_with_line_and_target(audit, file):
    calls = found(audit, file, "variable", "connection", "network", "database", "subprocess", "print")
    assert {(call["line"], call["kind"], call["target"]) for call in calls} == marked(audit, file, r"# (\w+) (\S+)$")
    assert {call["file"] for call in calls} == {file}


def test_a_call_in_a_constructor_names_the_class(audit):
    assert min(found(audit, "calls.py", "network"), key=lambda call: call["line"])["via"] == "Client"


def test_variables_are_read_from_the_database_as_under_the_scheduler(audit):
    assert audit.files["variables.py"]["dags"] == [f"variables_{len(SECRET)}"]


def test_a_slow_import_is_named_with_its_chain_and_compared_with_the_timeout(audit):
    (finding,) = found(audit, "chain.py", "import")
    assert [place["file"] for place in finding["chain"]] == ["chain.py", "lib/first.py", "lib/second.py"]
    assert (finding["target"], finding["needed"]) == ("lib.second", False)
    assert 1.8 < finding["seconds"] < 2.5
    assert re.fullmatch(r"\d\d% of dagbag_import_timeout \(10 s\)", finding["note"])
    assert "Import of lib.second, at chain.py:8 > lib/first.py:1 > lib/second.py:3" in audit.output


@pytest.mark.parametrize(
    ("file", "status"),
    {
        "hangs.py": "timeout",
        "exits.py": "exited",
        "crashes.py": "crashed",
        "grows.py": "memory",
        "raises.py": "error",
    }.items(),
)
def test_a_file_that_does_not_load_is_reported_with_its_line(audit, file, status):
    assert audit.files[file]["status"] == status
    assert {(failure["line"],) for failure in found(audit, file, "failure")} == marked(audit, file, "# stops")


def test_the_other_files_are_still_audited_and_ignored_ones_are_not(audit):
    assert (audit.files["fine.py"]["dags"], audit.files["fine.py"]["findings"]) == (["fine"], [])
    written = {name for name, text in audit.sources.items() if "DAG(" in text}
    assert audit.files.keys() == written - {"ignored.py"} | {"packed.zip"}


def test_a_zipped_dag_is_audited(audit):
    (finding,) = found(audit, "packed.zip", "import")
    assert (finding["file"], finding["line"], finding["target"]) == ("packed.zip/packed.py", 9, "heavy_mail")


def test_nine_tenths_of_planted_time_is_on_the_right_line(audit):
    assert share_on_planted_lines(audit, audit.planted) >= 0.9


def test_work_takes_a_share_of_a_core_and_waiting_does_not(audit):
    busy, waiting = audit.files["cost_python.py"], audit.files["chain.py"]
    assert busy["core_share"] == pytest.approx(busy["seconds"] / 30, rel=0.5)
    assert waiting["core_share"] < waiting["seconds"] / 30 / 4


def test_only_the_dag_that_differs_between_parses_is_unstable(audit):
    unstable = [(each["target"], each["fields"]) for file in audit.files for each in found(audit, file, "unstable")]
    assert unstable in ([("moving", ["description"])], [("moving", ["_description"])])


def test_a_helper_that_is_barely_used_gets_a_split(audit):
    (split,) = [split for split in audit.report["splits"] if split["file"] == "lib/big.py"]
    assert (split["used"], split["dag_files"]) == (["label"], ["small_user.py"])
    assert split["parts"] == [{"imports": ["heavy_model"], "definitions": ["predict", "score"]}]
    assert found(audit, "small_user.py", "import")[0]["needed"] is True


def test_the_patch_holds_only_the_changes_that_were_proved(audit):
    patch = audit.report["patch"]
    savings = {change["file"]: change["saves_seconds"] for change in patch["changes"]}
    assert savings == {"lib/first.py": pytest.approx(2, abs=0.3), "lib/alerts.py": pytest.approx(0.2, abs=0.1)}
    reasons = {kept["import"]: kept["reason"] for kept in patch["left_alone"]}
    assert "DAG harmed serializes differently" in reasons["heavy_setter"]
    assert [cause["needed"] for cause in audit.report["causes"] if cause["target"] == "heavy_setter"] == [None]
    assert "would no longer find heavy_far" in reasons["heavy_far"]
    assert "a default on line 6" in reasons["heavy_model"]
    subprocess.run(["git", "apply", "--check", audit.patch], cwd=audit.airflow.dags, check=True)


def test_broken_budgets_fail_the_play_after_the_summary(audit):
    assert not audit.passed
    assert audit.output.index("Files with findings") < audit.output.index("FAILED!")
    violations = "\n".join(audit.report["violations"])
    for expected in ("chain.py takes 2.", "variables.py makes 3 calls", "exits.py:10: SystemExit"):
        assert expected in violations
    assert "fine.py" not in violations


def test_no_value_or_credential_is_shown(audit):
    for text in (audit.output, *(path.read_text() for path in audit.folder.iterdir())):
        assert SECRET not in text
    assert {path.stat().st_mode & 0o777 for path in audit.folder.iterdir()} == {0o600}


def test_nothing_is_written_to_the_folder_or_the_database(audit):
    assert snapshot(audit.airflow) == audit.before
    made = {path.name for path in audit.airflow.home.iterdir()} - {"dags", "libraries", "extra", "reports", "own.db"}
    assert {name.partition("-")[0] for name in made} == {"airflow.db"}


def test_the_page_is_self_contained_and_keeps_names_as_text(audit):
    page = audit.page.read_text()
    assert "&lt;img src=x&gt;.py" in page
    assert not re.search(r"<img|<link|<script src|url\(|@import", page)
    assert "<h2>Schedules</h2>" in page
