import json
import time

import boto3
import pytest

from ansible_collections.airflow_ops.toolkit.plugins.module_utils.errors import Refusal
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.retention.logs import bucket as bucket_module
from harness.ansible import module, playbook
from harness.servers import free_port


class Remote:
    def __init__(self, site, url):
        self.client, self.name = boto3.client("s3", endpoint_url=url), f"logs-{time.monotonic_ns()}"
        self.client.create_bucket(Bucket=self.name)
        site.env.update(
            AIRFLOW__LOGGING__REMOTE_LOGGING="True", AIRFLOW__LOGGING__REMOTE_BASE_LOG_FOLDER=f"s3://{self.name}/af/"
        )

    def put(self, paths):
        from moto.s3.models import s3_backends

        # Straight into the mock, as a thousand uploads would take most of the test's time.
        for path in paths:
            key = s3_backends["123456789012"]["aws"].put_object(self.name, f"af/{path}", b"log")
            key.last_modified = key.last_modified.replace(year=2020)

    def paths(self):
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=self.name)
        return {entry["Key"][3:] for page in pages for entry in page.get("Contents", ())}


@pytest.fixture
def remote(site, moto, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", moto)
    return Remote(site, moto)


@pytest.mark.parametrize("versioned", [False, True])
def test_keys_go_a_thousand_at_a_time_and_a_denied_one_holds_back_its_run(site, remote, monkeypatch, versioned):
    if versioned:
        remote.client.put_bucket_versioning(Bucket=remote.name, VersioningConfiguration={"Status": "Enabled"})
    denied, big, fresh = (site.add_run("etl", days) for days in (60, 50, 1))
    other = site.add_run("etl2", 50)
    many = [f"dag_id=etl/run_id={big['run_id']}/task_id=a/map_index={index}/attempt=1.log" for index in range(1000)]
    remote.put([*many, *denied["files"], *fresh["files"], *other["files"]])
    statements = [
        {"Effect": effect, "Principal": "*", "Action": action, "Resource": resource}
        for effect, action, resource in [
            ("Deny", "s3:DeleteObject", f"arn:aws:s3:::{remote.name}/af/*{denied['run_id'][:21]}*"),
        ]
    ]
    remote.client.put_bucket_policy(
        Bucket=remote.name, Policy=json.dumps({"Version": "2012-10-17", "Statement": statements})
    )
    sizes, delete = [], bucket_module.Bucket._delete
    monkeypatch.setattr(
        bucket_module.Bucket, "_delete", lambda self, keys: sizes.append(len(keys)) or delete(self, keys)
    )

    assert site.clean_logs(store="remote", check_mode=True)["logs"] == 1001 and sizes == []
    result = site.clean_logs(store="remote")

    assert sorted(sizes) == [1, 1000]
    assert result["failed"] and "AccessDenied" in result["msg"] and result["logs"] == 1000
    assert remote.paths() == denied["files"] | fresh["files"] | other["files"]
    assert any("frees no space" in note for note in result["notes"]) == versioned
    site.clean_rows(selection=result["cleaned"])
    assert site.run_ids() == {denied["id"], fresh["id"], other["id"]}


def test_orphans_on_s3_and_a_bucket_that_is_not_airflows(site, remote):
    fresh = site.add_run("etl", 1)
    remote.put(["dag_id=etl/run_id=old/task_id=a/attempt=1.log"])
    with pytest.raises(Refusal, match="No log of the recent runs is in s3://"):
        site.survey(remote_logs=True)
    remote.put(fresh["files"])
    recent = "dag_id=etl/run_id=recent/task_id=a/attempt=1.log"
    remote.client.put_object(Bucket=remote.name, Key=f"af/{recent}", Body=b"")
    assert site.clean_logs(store="remote", orphans=True)["orphan_logs"] == 1
    assert remote.paths() == {recent, *fresh["files"]}


def test_the_playbook_leaves_remote_logs_unless_asked(site, remote, moto):
    first, second, fresh = (site.add_run("etl", days) for days in (60, 40, 1))
    remote.put(first["files"] | second["files"] | fresh["files"])
    site.env["AWS_ENDPOINT_URL"] = moto
    assert "were left" in playbook("cleanup", **site.variables, retention_days=50).stdout
    assert "1  logs on S3" in playbook("cleanup", **site.variables, retention_remote_logs=True).stdout
    assert (remote.paths(), site.run_ids()) == (first["files"] | fresh["files"], {fresh["id"]})


def test_s3_is_reached_through_the_services_proxy_whose_password_stays_hidden(site, remote, moto):
    remote.put(site.add_run("etl", 1)["files"])
    down = f"http://me:hunter2@127.0.0.1:{free_port()}"
    site.env.update(AWS_ENDPOINT_URL=moto, http_proxy=down, no_proxy="")
    result = module("airflow_log_cleanup", "-vvv", **site.variables, store="remote")
    assert "Failed to connect to proxy" in result["msg"] and "hunter2" not in result["output"]
