"""Finds the Python that Airflow is installed in."""

from __future__ import annotations

import os
import re
import shutil
from glob import escape, glob

from ..errors import ToolkitError
from .location import Location
from .settings import expand


def find_interpreter(location: Location) -> str | None:
    """Looks in the home, then beside it, then on the services' PATH."""
    if location.python:
        return location.python
    environ = location.environ
    home = os.path.normpath(expand(environ["AIRFLOW_HOME"], environ))
    for folder in (home, os.path.dirname(home)):
        scripts = [path for name in ("", "*/", ".*/") for path in glob(f"{escape(folder)}/{name}bin/airflow")]
        by_environment = {os.path.realpath(os.path.dirname(script)): script for script in scripts}
        if len(by_environment) > 1:
            raise ToolkitError(f"Several Airflows are installed near {home}: {sorted(scripts)}. Set airflow_python.")
        if scripts:
            return _interpreter_of(scripts[0])
    script = shutil.which("airflow", path=expand(f"{environ.get('PATH', '')}:$HOME/.local/bin", environ))
    return _interpreter_of(script) if script else None


def _interpreter_of(script: str) -> str | None:
    folder = os.path.dirname(os.path.realpath(script))
    if os.path.exists(os.path.join(folder, "..", "pyvenv.cfg")):
        return os.path.join(folder, "python")
    with open(script, errors="replace") as file:
        shebang = re.match(r"#!\s*(/\S*python[\d.]*)\s", file.readline())
    return shebang[1] if shebang else None
