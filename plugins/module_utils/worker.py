"""Runs a job under the interpreter that Airflow is installed in, which has SQLAlchemy and the right driver."""

from __future__ import annotations

import os
import sys
from dataclasses import asdict
from typing import Callable

from .install.install import Install
from .install.interpreter import find_interpreter
from .install.location import Location
from .process import Json, call, name_of, named

Job = Callable[[Install, Json], Json]

_PROXIES = ("http_proxy", "https_proxy", "no_proxy")
CLIENT_VARIABLES = ("PG", "MYSQL_", "AWS_", *_PROXIES, *map(str.upper, _PROXIES))


def run(location: Location, job: Job, request: Json) -> Json:
    python = find_interpreter(location) or sys.executable
    return call(python, work, {"job": name_of(job), "location": asdict(location), "request": request})


def work(order: Json) -> Json:
    job: Job = named(order["job"])
    return job(enter(Location(**order["location"])), order["request"])


def enter(location: Location) -> Install:
    """Database drivers and boto3 take credentials and proxies from the services' variables, as they do in Airflow."""
    os.environ.update({name: value for name, value in location.environ.items() if name.startswith(CLIENT_VARIABLES)})
    return Install(location)
