"""One Airflow install, as seen from the interpreter that this code runs under."""

from __future__ import annotations

import os
import sys
from functools import cached_property

from ..errors import ToolkitError
from .catalog import Catalog
from .location import Location
from .settings import Setting, Settings

_HOW_TO_NAME_THE_DATABASE = (
    "Set airflow_home, give the services' variables in airflow_env or airflow_env_file, or set airflow_db_url."
)


class Install:
    def __init__(self, location: Location) -> None:
        self.location = location
        self.python = sys.executable
        self.catalog = Catalog()
        self.settings = Settings(location, self.catalog)
        self.home = self.settings.home

    @cached_property
    def database(self) -> Setting:
        """The value holds the password: show it only through mask_url."""
        if self.location.db_url:
            return Setting(self.location.db_url.strip(), "airflow_db_url", None)
        try:
            found = self._database_option("sql_alchemy_conn", "sqlite:///{AIRFLOW_HOME}/airflow.db")
        except ToolkitError as error:
            raise ToolkitError(f"{error} Set airflow_db_url.") from None
        if not found.source and not os.path.exists(os.path.join(self.home, "airflow.db")):
            raise ToolkitError(
                f"No database is set in {self.settings.path} or the environment. {_HOW_TO_NAME_THE_DATABASE}"
            )
        if "://" not in (found.value or ""):
            raise ToolkitError(f"{found.origin} is not a database URL. {_HOW_TO_NAME_THE_DATABASE}")
        return found._replace(value=str(found.value).strip())

    @property
    def database_schema(self) -> str | None:
        return self._database_option("sql_alchemy_schema", "").value or None

    @property
    def log_dir(self) -> str:
        return self.location.log_dir or self.folder("logging", "base_log_folder", "{AIRFLOW_HOME}/logs")

    @property
    def dags_dir(self) -> str:
        return self.location.dags_dir or self.folder("core", "dags_folder", "{AIRFLOW_HOME}/dags")

    def folder(self, section: str, key: str, default: str) -> str:
        found = self.settings.get(section, key, default)
        if not os.path.isabs(found.value or ""):
            raise ToolkitError(
                f"{found.origin} is {found.value!r}, not an absolute path, so its place depends on how Airflow "
                "is started. Give the full path there, or in airflow_env."
            )
        return os.path.normpath(str(found.value))

    def require_airflow(self, since: tuple[int, ...] = (2, 0)) -> None:
        if not self.catalog.release:
            raise ToolkitError(f"Airflow is not installed in {self.python}. Set airflow_python.")
        if self.catalog.version < since:
            wanted = ".".join(map(str, since))
            raise ToolkitError(f"This needs Airflow {wanted} or later; {self.python} has {self.catalog.release}.")

    def _database_option(self, key: str, default: str) -> Setting:
        if not self.catalog.release:
            places = list(self.settings.sources("database", key))
            strongest = [place for place in places if (place.layer, place.form) == (places[0].layer, places[0].form)]
            if len({self.settings.read(place) for place in strongest}) > 1:
                both = " and ".join(place.origin for place in strongest)
                raise ToolkitError(f"{both} differ, and with no airflow_python it is unknown which one counts.")
        return self.settings.get("core" if (2,) <= self.catalog.version < (2, 3) else "database", key, default)
