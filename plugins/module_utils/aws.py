"""boto3, which only S3 and MWAA need, with its failures as plain messages."""

from __future__ import annotations

import sys
from contextlib import contextmanager
from typing import Any, Callable, Iterator

from .errors import ToolkitError


def client(service: str, profile: str = "", region: str = "", endpoint: str = "", **settings: Any) -> Any:
    try:
        import boto3
        from botocore.config import Config
    except ImportError:
        raise ToolkitError(f"{service.upper()} needs boto3, which is not installed in {sys.executable}.") from None
    if endpoint:
        settings["inject_host_prefix"] = False  # botocore would put "api." before an endpoint that is complete
    with explained(f"Could not set up a client for {service.upper()}"):
        session = boto3.Session(profile_name=profile or None, region_name=region or None)
        config = Config(retries={"mode": "standard"}, connect_timeout=10, **settings)
        return session.client(service, endpoint_url=endpoint or None, config=config)


@contextmanager
def explained(what: str, censor: Callable[[str], str] = str) -> Iterator[None]:
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        yield
    except (BotoCoreError, ClientError) as error:
        raise ToolkitError(f"{what}: {censor(str(error))}") from None
