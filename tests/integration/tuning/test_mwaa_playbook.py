"""moto serves S3. It has no MWAA, so a few lines here serve its two calls."""

import json
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer

import boto3
import pytest
import yaml

from ansible_collections.airflow_ops.toolkit.plugins.modules import airflow_mwaa_config, airflow_mwaa_ignore
from harness.ansible import playbook
from harness.releases import airflow_python


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        environment = self.server.environment
        self.answer({"Environment": environment})
        if environment["Status"] == "UPDATING":
            environment["Status"], environment["LastUpdate"]["Status"] = "AVAILABLE", "SUCCESS"

    def do_PATCH(self):
        update = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.updates.append(update)
        last = {"Status": "PENDING", "CreatedAt": len(self.server.updates)}
        self.server.environment.update(update, Status="UPDATING", LastUpdate=last)
        self.answer({})

    def answer(self, body):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def aws(moto, monkeypatch, dag_source):
    s3, bucket = boto3.client("s3", endpoint_url=moto), uuid.uuid4().hex
    s3.create_bucket(Bucket=bucket)
    objects = {
        "dags/": "",
        "dags/.airflowignore": "mine\n",
        "dags/sales_latest.py": dag_source("sales"),
        "dags/lib/util.py": "# airflow dag\n",
        "dags2/other.py": dag_source("other"),
    }
    for key, body in objects.items():
        s3.put_object(Bucket=bucket, Key=key, Body=body.encode())
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.updates = []
        server.environment = {
            "Status": "AVAILABLE",
            "AirflowVersion": "2.11.0",
            "EnvironmentClass": "mw1.medium",
            "AirflowConfigurationOptions": {"smtp.smtp_password": "hunter2", "core.dag_ignore_file_syntax": "glob"},
            "SourceBucketArn": f"arn:aws:s3:::{bucket}",
            "DagS3Path": "dags",
        }
        server.ignore_file = lambda: s3.get_object(Bucket=bucket, Key="dags/.airflowignore")["Body"].read().decode()
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", moto)
        monkeypatch.setenv("AWS_ENDPOINT_URL_MWAA", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("AWS_DISABLE_HOST_PREFIX_INJECTION", "true")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def tune(*arguments, python=None, **variables):
    variables.update(airflow_mwaa_environment="production", scheduler_tuning_mwaa_poll_interval=0)
    return playbook("tune", *arguments, airflow_python=python or airflow_python("2.11"), **variables).stdout


def test_auto_and_the_ignore_file_reach_the_environment(aws):
    output = tune("--diff", "-vvv", airflowignore_apply_proposals=True, scheduler_tuning_cpu_budget=0.001)
    assert "The update succeeded" in output, output
    assert "hunter2" not in output
    assert "a round of 1 file takes" in output
    (update,) = aws.updates
    assert update["WorkerReplacementStrategy"] == "GRACEFUL"
    assert update["AirflowConfigurationOptions"]["smtp.smtp_password"] == "hunter2"
    assert update["AirflowConfigurationOptions"]["scheduler.min_file_process_interval"] == "300"
    assert aws.ignore_file().startswith("mine\n# BEGIN")
    assert "\n/lib/util.py " in aws.ignore_file()


@pytest.mark.slow
def test_a_refusal_a_dry_run_and_a_second_run_send_nothing(aws):
    assert "would hide sales_latest.py, which defines the DAG sales" in tune(airflowignore_patterns=["*test*"])
    assert "changed=2 " in tune("--check", airflowignore_patterns=["lib"])
    assert (aws.updates, aws.ignore_file()) == ([], "mine\n")
    assert "changed=2 " in tune(airflowignore_patterns=["lib"])
    assert "changed=0 " in tune(airflowignore_patterns=["lib"])
    assert len(aws.updates) == 1


@pytest.mark.slow
def test_without_a_local_airflow_of_the_release_only_low_cpu_works(aws):
    assert "or use scheduler_tuning_profile=low_cpu" in tune(python=airflow_python("3.4"))
    assert "only the low_cpu profile is available" in tune(python=sys.executable, airflowignore_patterns=["lib"])
    assert aws.updates == []
    assert "failed=0" in tune(python=sys.executable, scheduler_tuning_profile="low_cpu")
    assert aws.environment["AirflowConfigurationOptions"]["database.sql_alchemy_pool_size"] == "25"


@pytest.mark.slow
def test_the_examples_run(aws, tmp_path):
    tasks = [task for module in (airflow_mwaa_ignore, airflow_mwaa_config) for task in yaml.safe_load(module.EXAMPLES)]
    quickly = {"airflow_ops.toolkit.airflow_mwaa_config": {"poll_interval": 0}}
    play = {"hosts": "airflow", "gather_facts": False, "module_defaults": quickly, "tasks": tasks}
    (tmp_path / "play.json").write_text(json.dumps([play]))
    done = playbook(tmp_path / "play.json", airflow_python=airflow_python("2.11"))
    assert not done.returncode, done.stdout
    assert "\n/tests\n" in aws.ignore_file()
    assert len(aws.updates) == 1
