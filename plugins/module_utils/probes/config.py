"""Has Airflow's own parser read a configuration before it is put in place."""

from __future__ import annotations

import importlib.util
import os
import sys
import tempfile
from pathlib import Path
from typing import Mapping, Sequence

from ..errors import ToolkitError
from ..install.catalog import Catalog, Name
from ..install.install import Install
from ..install.secrets import mask_url
from ..process import Json, call


def read_back(install: Install, text: str, environ: Mapping[str, str], names: Sequence[Name]) -> list[str | None]:
    """The values, secrets included, that Airflow finds with this airflow.cfg and these variables."""
    with tempfile.TemporaryDirectory(prefix="airflow-config-") as scratch:
        config = Path(scratch, "airflow.cfg")
        config.write_bytes(text.encode())
        request = {"names": names, "scratch": scratch}
        env = {**environ, "AIRFLOW_HOME": install.home, "AIRFLOW_CONFIG": str(config)}
        try:
            values: list[str | None] = call(install.python, _read, request, env, timeout=300)["values"]
        except ToolkitError as error:
            raise ToolkitError(
                f"Airflow refuses the new settings, so nothing was written: {mask_url(str(error))}"
            ) from None
    return values


def import_configuration(scratch: str) -> None:
    """Imports airflow.configuration alone. Airflow's whole start-up takes seconds, and makes files in its home."""
    if Catalog().version >= (2, 7):
        os.environ["_AIRFLOW__AS_LIBRARY"] = "1"
    else:
        spec = importlib.util.find_spec("airflow")
        assert spec
        sys.modules["airflow"] = importlib.util.module_from_spec(spec)
    home, os.environ["AIRFLOW_HOME"] = os.environ["AIRFLOW_HOME"], scratch
    importlib.import_module("airflow.configuration")
    os.environ["AIRFLOW_HOME"] = home


def _read(request: Json) -> Json:
    import_configuration(request["scratch"])
    from airflow.configuration import conf

    return {"values": [conf.get(section, key, fallback=None) for section, key in request["names"]]}
