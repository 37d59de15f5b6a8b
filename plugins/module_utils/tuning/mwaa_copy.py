"""A local Airflow on a copy of an MWAA environment's DAGs, which stands in for the host that MWAA does not have."""

from __future__ import annotations

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator

from .. import aws, worker
from ..errors import ToolkitError
from ..install.install import Install
from ..install.interpreter import find_interpreter
from ..install.location import Location
from ..process import Json
from .mwaa import Environment
from .release import split

_LISTING_OPTIONS = ("core.dag_ignore_file_syntax", "core.dag_discovery_safe_mode")
_LARGEST_COPY = 2 * 2**30


class NoLocalAirflow(ToolkitError):
    pass


def local_python(location: Location, environment: Environment) -> str:
    """The interpreter of a local Airflow with the environment's major and minor release."""
    python = find_interpreter(location)
    found = worker.run(Location(python=python), _release, {})["release"] if python else None
    if not python or (found or "").split(".")[:2] != environment.release.split(".")[:2]:
        has = f"{python} has {found or 'no Airflow'}" if python else "there is none here"
        raise NoLocalAirflow(
            f"needs a local Airflow {environment.release}, as {environment.name} runs, and {has}. "
            "Install one and set airflow_python"
        )
    return python


@contextmanager
def stand_in(location: Location, environment: Environment, python: str) -> Iterator[Location]:
    """An empty home, so that the local install's own settings and database play no part."""
    with tempfile.TemporaryDirectory(prefix="airflow-mwaa-") as home:
        dags = os.path.join(home, "dags")
        os.mkdir(dags)
        env = {**location.sources["airflow_env_file"], **location.sources["airflow_env"]}
        env["AIRFLOW_CONFIG"] = os.path.join(home, "airflow.cfg")
        # In a file, not in variables, so that a planned value can replace them.
        lines = [
            f"{split(each)[1]} = {environment.options[each]}"
            for each in _LISTING_OPTIONS
            if each in environment.options
        ]
        Path(env["AIRFLOW_CONFIG"]).write_text("\n".join(["[core]", *lines, ""]))
        yield Location(home=home, python=python, dags_dir=dags, db_url=f"sqlite:///{home}/airflow.db", env=env)


def download_dags(s3: Any, environment: Environment, folder: str) -> dict[str, str]:
    """Returns the ETag of each file, by its path in the folder."""
    bucket, prefix = environment.bucket, environment.dags_prefix

    def fetch(file: str) -> str:
        path = Path(folder, file)
        path.parent.mkdir(parents=True, exist_ok=True)
        found = s3.get_object(Bucket=bucket, Key=prefix + file)
        with path.open("wb") as copy:
            copy.writelines(found["Body"].iter_chunks(2**20))
        return str(found["ETag"])

    with aws.explained(f"Could not copy s3://{bucket}/{prefix}"), ThreadPoolExecutor(8) as pool:
        pages = s3.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix)
        sizes = {each["Key"][len(prefix) :]: each["Size"] for page in pages for each in page.get("Contents", [])}
        # A key may be a folder's marker, or hold a ".." that would lead out of the copy.
        files = [file for file in sizes if not {"", ".", ".."} & set(file.split("/"))]
        if sum(sizes[file] for file in files) > _LARGEST_COPY:
            raise ToolkitError(f"s3://{bucket}/{prefix} holds more than 2 GiB, which is too much to copy.")
        return dict(zip(files, pool.map(fetch, files)))


def _release(install: Install, request: Json) -> Json:
    return {"release": install.catalog.release}
