"""DAG folders for the audit's benchmark and tests, and the Airflows that can parse them."""

from __future__ import annotations

import json
import os
import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from harness import SANDBOX
from harness.airflow import Airflow
from harness.ansible import playbook
from harness.releases import RELEASES, environment, interpreter
from harness.servers import free_port

HEAD = """\
import pendulum
from airflow import DAG

try:
    from airflow.sdk import task
except ImportError:
    from airflow.decorators import task
"""
START = 'start_date=pendulum.datetime(2024, 1, 1, tz="UTC")'

HELPERS = {
    "common/__init__.py": "",
    "common/storage.py": '''\
"""Reads and writes the data lake."""

import io

import boto3
import pandas as pd  # 2.x or later

BUCKET = "lake"


def key_for(table, day):
    return f"{table}/{day}.csv"


def client():
    return boto3.client("s3")


def read_table(text):
    """Parses a CSV export."""
    return pd.read_csv(io.StringIO(text))


def write_table(frame, key):
    client().put_object(Bucket=BUCKET, Key=key, Body=frame.to_csv())
''',
    "common/metrics.py": """\
import numpy as np
import pandas as pd

from common.storage import read_table


def total(text):
    frame = read_table(text)
    return int(np.sum(pd.to_numeric(frame["amount"])))
""",
    "common/alerts.py": """\
import os

import requests

from common import storage

OWNER = "data"


def notify(context):
    # The webhook is set by the platform team.
    requests.post(os.environ["ALERT_URL"], json={"bucket": storage.BUCKET}, timeout=5)


def default_args():
    return {"owner": OWNER, "retries": 0, "on_failure_callback": notify}
""",
}
PIPELINE = """\
{imports}
from common import metrics, storage
from common.alerts import default_args

with DAG("{name}", schedule="{schedule}", catchup=False, default_args=default_args(), {start}):

    @task
    def extract():
        return "amount\\n40\\n2\\n"

    @task
    def summarize(text):
        {body}
        return metrics.total(text)

    @task
    def publish(total, key):
        print(storage.client().meta.service_model.service_name, key, "total", total)

    publish(summarize(extract()), storage.key_for("{name}", "{{{{ run_id }}}}"))
"""
_TABLES = ("orders", "invoices", "customers", "stock", "payments", "refunds", "sessions", "shipments")


def write(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def realistic(count: int, schedule: str | None = None) -> dict[str, str]:
    """Pipelines that reach pandas, boto3 and requests through shared helpers; every third imports pandas itself."""
    files = dict(HELPERS)
    for number in range(count):
        name, direct = f"{_TABLES[number % len(_TABLES)]}_{number}", number % 3 == 0
        files[f"{name}.py"] = "import pandas as pd\n" * direct + PIPELINE.format(
            imports=HEAD,
            name=name,
            schedule=schedule or f"{number % 4 * 15} {number % 7} * * *",
            start=START,
            body="print(pd.__version__)" if direct else "print(len(text))",
        )
    return files


def plain(count: int) -> dict[str, str]:
    """Files with nothing to find, of 3 to 12 tasks each, where the audit's own cost shows most."""
    sizes = random.Random(6)
    return {
        f"team_{number % 20}/plain_{number}.py": f"{HEAD}\n\n@task\ndef step(number):\n    return number\n\n\n"
        f'with DAG("plain_{number}", schedule="{number % 60} 3 * * *", catchup=False, {START}):\n'
        f"    for number in range({sizes.randint(3, 12)}):\n"
        f'        step.override(task_id=f"step_{{number}}")(number)\n'
        for number in range(count)
    }


def dag_file(name: str, code: str = "") -> str:
    return f'{HEAD}\n{code}\n\ndag = DAG("{name}", {START})\n'


def planted(port: int) -> dict[str, str]:
    """Costs of each kind, on lines marked `# cost`, next to lines that cost nothing."""
    return {
        "costs/__init__.py": "",
        "costs/outer.py": "import json\nfrom costs import inner\n\nSIZE = inner.SIZE\n",
        "costs/inner.py": "import time\n\nSIZE = 1\ntime.sleep(0.6)  # cost\nNAME = 'inner'\n",
        "costs/maths.py": "def squares(limit):\n    limit += 1\n    return sum(n * n for n in range(limit))  # cost\n",
        "cost_import.py": dag_file("cost_import", "import os\nfrom costs import outer\nimport re"),
        "cost_python.py": dag_file("cost_python", "from costs.maths import squares\nTOTAL = squares(8_000_000)"),
        "cost_c.py": dag_file("cost_c", "SMALL = sum(range(9))\nBIG = sum(range(25_000_000))  # cost\nOTHER = 1"),
        "cost_calls.py": dag_file(
            "cost_calls",
            "import subprocess, time, urllib.request\n"
            f"urllib.request.urlopen('http://127.0.0.1:{port}/').read()  # cost\n"
            "subprocess.run(['sleep', '0.3'])  # cost\n"
            "PAUSE = 0.2\n"
            "time.sleep(PAUSE)  # cost",
        ),
    }


def share_on_planted_lines(audit: Audit, files: dict[str, str]) -> float:
    marked = {
        (name, number)
        for name, text in files.items()
        for number, line in enumerate(text.splitlines(), 1)
        if line.endswith("# cost")
    }
    parsed = [file for name, file in audit.files.items() if name in files]
    above = [file["seconds"] - audit.report["airflow"]["empty_dag"]["seconds"] for file in parsed]
    placed = [sum(f["seconds"] for f in file["findings"] if (f["file"], f["line"]) in marked) for file in parsed]
    return float(sum(map(min, placed, above)) / sum(above))


class _SlowHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        time.sleep(0.3)
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_: Any) -> None:
        pass


@contextmanager
def slow_server() -> Iterator[int]:
    """The port of a web server on loopback that takes 0.3 seconds to answer."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _SlowHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def with_data_libraries(airflow: Airflow) -> Airflow:
    """Moves the install to an interpreter that also has pandas, boto3 and requests, with AWS out of reach."""
    release = RELEASES[airflow.release]
    packages = (f"apache-airflow=={release.version}", *release.extras, "psycopg2-binary", "pandas", "boto3", "requests")
    airflow.python = environment(SANDBOX / "airflow-data" / airflow.release, interpreter(*release.pythons), *packages)
    airflow.env.update(
        AWS_ENDPOINT_URL=f"http://127.0.0.1:{free_port()}",
        AWS_ACCESS_KEY_ID="testing",
        AWS_SECRET_ACCESS_KEY="testing",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    )
    return airflow


class Audit:
    """One run of audit.yml."""

    def __init__(self, airflow: Airflow, *arguments: str, **variables: Any) -> None:
        self.folder = airflow.home / "reports"
        done = playbook("audit", *arguments, **{**airflow.variables, "dag_audit_report_dir": self.folder, **variables})
        self.output, self.passed = done.stdout, done.returncode == 0
        self.patch, self.page = self.folder / "lazy-imports.patch", self.folder / "report.html"
        saved = self.folder / "report.json"
        self.report = json.loads(saved.read_text()) if saved.exists() else {}
        self.files = {file["file"]: file for file in self.report.get("files", ())}
