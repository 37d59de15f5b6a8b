"""An MWAA environment, through boto3."""

from __future__ import annotations

import re
from contextlib import contextmanager
from typing import Any, Iterator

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
    try:
        import boto3
        from botocore.config import Config
    except ImportError:
        raise ToolkitError("MWAA needs boto3 in the Python that Ansible uses here: pip install boto3.") from None
    endpoint = request["aws_endpoint_url"] or None
    # botocore would put "api." before an endpoint that is already complete.
    config = Config(retries={"mode": "standard"}, **({"inject_host_prefix": False} if endpoint else {}))
    with aws_errors(f"set up a client for {service}"):
        session = boto3.Session(profile_name=request["aws_profile"] or None, region_name=request["aws_region"] or None)
        return session.client(service, endpoint_url=endpoint, config=config)


@contextmanager
def aws_errors(doing: str, options: dict[str, str] | None = None) -> Iterator[None]:
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        yield
    except (BotoCoreError, ClientError) as error:
        raise ToolkitError(f"Could not {doing}: {without_values(str(error), options or {})}") from None


def without_values(message: str, options: dict[str, str]) -> str:
    """AWS may quote a value that it refuses. Plain numbers and flags are left, or the message would be unreadable."""
    for value in sorted(options.values(), key=len, reverse=True):
        if not re.fullmatch(r"[\d.]{0,5}|true|false", value, re.IGNORECASE):
            message = message.replace(value, MASK)
    return message


class Environment:
    def __init__(self, mwaa: Any, name: str) -> None:
        self._mwaa, self.name = mwaa, name
        with aws_errors(f"read the MWAA environment {name}"):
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
        with aws_errors(f"update the MWAA environment {self.name}", options):
            self._mwaa.update_environment(
                Name=self.name, AirflowConfigurationOptions=options, WorkerReplacementStrategy="GRACEFUL"
            )
