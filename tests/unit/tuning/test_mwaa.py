"""The stubber checks each request against AWS's own model of the API, and fails on one that is not expected."""

import datetime
import os
import sys

import boto3
import pytest
from botocore.stub import ANY, Stubber

from ansible_collections.airflow_ops.toolkit.plugins.module_utils.errors import ToolkitError
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.install.location import Location
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.tuning.mwaa_config import RECORD, next_step

SECRET = {"smtp.smtp_password": "hunter2-hunter2"}
LOW_CPU = {
    "scheduler.min_file_process_interval": "300",
    "core.min_serialized_dag_update_interval": "300",
    "database.sql_alchemy_pool_size": "25",
    "scheduler.scheduler_idle_sleep_time": "5",
}


class Mwaa:
    def __init__(self):
        self.client = boto3.client("mwaa", endpoint_url=os.environ["AWS_ENDPOINT_URL"])
        self.stubber = Stubber(self.client)

    def describes(self, status="AVAILABLE", options=SECRET, release="2.10.3", day=1, times=1, **update):
        environment = {
            "Status": status,
            "AirflowVersion": release,
            "AirflowConfigurationOptions": options,
            "SourceBucketArn": "arn:aws:s3:::bucket",
            "DagS3Path": "dags",
            "LastUpdate": {"Status": "SUCCESS", "CreatedAt": datetime.datetime(2025, 1, day), **update},
        }
        for _ in range(times):
            self.stubber.add_response("get_environment", {"Environment": environment}, {"Name": "prod"})

    def expects(self, options):
        sent = {"AirflowConfigurationOptions": {**options, RECORD: ANY}, "WorkerReplacementStrategy": "GRACEFUL"}
        self.stubber.add_response("update_environment", {}, {"Name": "prod", **sent})

    def run(self, **request):
        request = {
            **dict.fromkeys(["options", "custom_options", "workload", "resume", "check_mode"]),
            "name": "prod",
            "profile": "low_cpu",
            "diff_mode": True,
            "wait": True,
            "wait_timeout": 60,
            "poll_interval": 0,
            **request,
        }
        with self.stubber:
            while "resume" in (result := next_step(self.client, Location(python=sys.executable), request)):
                request["resume"] = result["resume"]
        self.stubber.assert_no_pending_responses()
        assert "hunter2" not in str(result)
        return result


@pytest.fixture
def mwaa():
    return Mwaa()


def test_the_whole_map_is_sent_once_ready_and_the_earlier_outcome_is_not_taken_for_ours(mwaa):
    mwaa.describes("MAINTENANCE")
    mwaa.describes("UPDATE_FAILED", times=2, Status="FAILED")
    mwaa.expects(SECRET | LOW_CPU)
    mwaa.describes("UPDATE_FAILED", Status="FAILED")
    mwaa.describes("UPDATING", day=2, Status="PENDING")
    mwaa.describes(day=2)
    assert mwaa.run()["changed"]


@pytest.mark.parametrize(
    ("release", "moved"),
    [
        ("2.0.2", {"core.sql_alchemy_pool_size", "scheduler.processor_poll_interval"}),
        ("2.2.2", {"core.sql_alchemy_pool_size"}),
        ("3.0.6", {"dag_processor.min_file_process_interval"}),
    ],
)
def test_check_mode_sends_nothing_and_uses_the_releases_names(mwaa, release, moved):
    mwaa.describes(release=release)
    result = mwaa.run(check_mode=True)
    assert result["changed"]
    assert {row["option"] for row in result["settings"]} - set(LOW_CPU) == moved


def test_nothing_is_sent_without_a_change(mwaa):
    mwaa.describes(options=SECRET | LOW_CPU)
    assert not mwaa.run()["changed"]


def test_an_edit_made_while_planning_is_kept(mwaa):
    mwaa.describes(options={})
    mwaa.describes(times=3)
    mwaa.expects(SECRET | LOW_CPU)
    assert mwaa.run(wait=False)["changed"]


def test_a_rollback_fails_although_the_environment_is_available(mwaa):
    mwaa.describes(times=2)
    mwaa.expects(SECRET | LOW_CPU)
    mwaa.describes(day=2, Status="FAILED", Error={"ErrorCode": "BAD", "ErrorMessage": "no hunter2-hunter2"})
    with pytest.raises(ToolkitError, match=r"BAD: no \*+$"):
        mwaa.run()


def test_a_refusal_is_passed_on_without_the_value(mwaa):
    mwaa.describes(times=2)
    mwaa.stubber.add_client_error("update_environment", "ValidationException", "'hunter2-hunter2' is wrong")
    with pytest.raises(ToolkitError, match=r"ValidationException.*'\*+' is wrong"):
        mwaa.run()


def test_the_wait_is_bounded(mwaa):
    mwaa.describes("UPDATING")
    result = mwaa.run(wait_timeout=0)
    assert result["failed"]
    assert "Nothing was sent" in result["msg"]


@pytest.mark.parametrize(
    ("status", "arguments", "message"),
    [
        ("CREATE_FAILED", {}, "is CREATE_FAILED"),
        ("AVAILABLE", {"profile": "auto"}, "needs a local Airflow 2.10.3.*low_cpu"),
        ("AVAILABLE", {"options": {"smtp.smtp_user": ""}}, "printable ASCII"),
        ("AVAILABLE", {"options": {"smtp.smtp_user": "é"}}, "printable ASCII"),
        ("AVAILABLE", {"custom_options": {"a." + "b" * 63: "1"}}, "64 characters"),
    ],
)
def test_what_mwaa_cannot_take_is_refused_before_sending(mwaa, status, arguments, message):
    mwaa.describes(status)
    with pytest.raises(ToolkitError, match=message):
        mwaa.run(**arguments)
