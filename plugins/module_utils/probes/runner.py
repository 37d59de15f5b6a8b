"""Runs a probe in a child process, in the environment of Airflow's services."""

from __future__ import annotations

import os
from typing import Callable, Mapping

from ..install.install import Install
from ..install.settings import variable_name
from ..process import Json, call


def ask(
    install: Install,
    probe: Callable[[Json], Json],
    request: Json,
    env: Mapping[str, str] | None = None,
    timeout: float | None = None,
) -> Json:
    install.require_airflow()
    location = install.location
    overrides = {
        variable_name("core", "sql_alchemy_conn"): location.db_url,
        variable_name("database", "sql_alchemy_conn"): location.db_url,
        variable_name("core", "dags_folder"): location.dags_dir,
        variable_name("logging", "base_log_folder"): location.log_dir,
    }
    environ = {
        **location.environ,
        **{name: value for name, value in overrides.items() if value},
        "AIRFLOW_HOME": install.home,
        "PATH": os.pathsep.join([os.path.dirname(install.python), location.environ.get("PATH", os.defpath)]),
        **(env or {}),
    }
    return call(install.python, probe, request, environ, timeout)
