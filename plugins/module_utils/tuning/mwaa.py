"""An MWAA environment, through boto3."""

from __future__ import annotations

import re
from typing import Any

from .. import aws
from ..errors import ToolkitError
from ..install.secrets import MASK
from ..process import Json

OPTIONS: dict[str, Json] = {
    "name": {"type": "str", "required": True},
    "aws_region": {"type": "str"},
    "aws_profile": {"type": "str"},
    "aws_endpoint_url": {"type": "str"},
}
_READY = ("AVAILABLE", "UPDATE_FAILED")
_BUSY = ("CREATING", "PENDING", "UPDATING", "CREATING_SNAPSHOT", "ROLLING_BACK", "MAINTENANCE")
_SCHEDULER_CORES = {"mw1.medium": 2, "mw1.large": 4, "mw1.xlarge": 8, "mw1.2xlarge": 16}


def client(service: str, request: Json) -> Any:
    return aws.client(service, request["aws_profile"], request["aws_region"], request["aws_endpoint_url"])


def without_values(message: str, options: dict[str, str]) -> str:
    """AWS may quote a value that it refuses. Plain numbers and flags are left, or the message would be unreadable."""
    for value in sorted(options.values(), key=len, reverse=True):
        if not re.fullmatch(r"[\d.]{0,5}|true|false", value, re.IGNORECASE):
            message = message.replace(value, MASK)
    return message


class Environment:
    def __init__(self, mwaa: Any, name: str) -> None:
        self._mwaa, self.name = mwaa, name
        with aws.explained(f"Could not read the MWAA environment {name}"):
            described = mwaa.get_environment(Name=name)["Environment"]
        self.status: str = described["Status"]
        if self.status not in _READY + _BUSY:
            raise ToolkitError(f"The MWAA environment {name} is {self.status}, so it cannot be changed.")
        self.busy = self.status in _BUSY
        self.release: str = described["AirflowVersion"]
        self.options: dict[str, str] = described.get("AirflowConfigurationOptions", {})
        self.bucket: str = described["SourceBucketArn"].rpartition(":")[2]
        self.dags_prefix: str = (described["DagS3Path"].strip("/") + "/").lstrip("/")
        self.cores = _SCHEDULER_CORES.get(described.get("EnvironmentClass"), 1)
        self.last_update: Json = described.get("LastUpdate", {})

    def update(self, options: dict[str, str]) -> None:
        """MWAA takes the map as the whole truth, so it must hold every option that is to stay."""
        model = self._mwaa.meta.service_model.operation_model("UpdateEnvironment")
        if "WorkerReplacementStrategy" not in model.input_shape.members:
            raise ToolkitError("This boto3 cannot ask MWAA to let running tasks finish. Upgrade boto3.")
        with aws.explained(f"Could not update {self.name}", lambda message: without_values(message, options)):
            self._mwaa.update_environment(
                Name=self.name, AirflowConfigurationOptions=options, WorkerReplacementStrategy="GRACEFUL"
            )
