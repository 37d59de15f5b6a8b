"""What the operator said about where things are."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..errors import ToolkitError
from .envfile import read_env_file


@dataclass
class Location:
    home: str | None = None
    python: str | None = None
    db_url: str | None = None
    log_dir: str | None = None
    dags_dir: str | None = None
    env: dict[str, Any] | None = None
    env_file: str | None = None

    def __post_init__(self) -> None:
        for name in ("home", "python", "log_dir", "dags_dir", "env_file"):
            path = getattr(self, name)
            if path and not os.path.isabs(path):
                raise ToolkitError(f"airflow_{name} must be an absolute path, not {path!r}.")
        if self.home and not os.path.isdir(self.home):
            raise ToolkitError(f"airflow_home is {self.home}, which is not a folder that this user can open.")

    @cached_property
    def sources(self) -> dict[str, dict[str, str]]:
        """Environment variables by where they come from, weakest first."""
        return {
            "the session's environment": dict(os.environ),
            "airflow_env_file": read_env_file(self.env_file) if self.env_file else {},
            "airflow_env": {name: "" if value is None else str(value) for name, value in (self.env or {}).items()},
        }

    @cached_property
    def environ(self) -> dict[str, str]:
        """The environment that Airflow's services run in."""
        merged = {name: value for source in self.sources.values() for name, value in source.items()}
        merged["AIRFLOW_HOME"] = self.home or merged.get("AIRFLOW_HOME") or "~/airflow"
        return merged
