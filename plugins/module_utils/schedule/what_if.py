"""Explains a schedule that has no DAG file and no database."""

from __future__ import annotations

import atexit
import gc
import os
import tempfile
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, Iterator

from ..errors import ToolkitError
from ..install.install import Install
from ..install.settings import variable_name
from ..probes.schedules.timetables import Schedule, configured_timetable, default_timetable
from ..probes.schedules.zones import shown, zone_name, zone_named
from ..process import Json
from .explain import Situation, explain
from .typed import optional_moment, read_moment, read_schedule, zone_in

_SWITCHES = ("create_cron_data_intervals", "create_delta_data_intervals")


def explain_what_if(install: Install, request: Json) -> Json:
    if "start" not in request:
        raise ToolkitError("A what-if needs schedule_start, the DAG's start date.")
    given = read_schedule(request["cron"], "schedule_cron")
    named = request.get("dag_timezone") or zone_in(request["start"], "schedule_start") or _default_zone(install)
    zone = zone_name(zone_named(named, "schedule_dag_timezone"))
    start, end = read_moment(request["start"], "schedule_start", zone), optional_moment(request, "end", zone)
    if end and end < start:
        raise ToolkitError(f"schedule_end ({shown(end)} UTC) is before schedule_start ({shown(start)} UTC).")
    unpause = optional_moment(request, "unpause", zone)
    situation = Situation(
        now=unpause or start,
        unpausing=bool(unpause),
        manual_run=optional_moment(request, "manual_run", zone),
        moving=str(request["start"]).strip().lower() == "now",
        what_if=True,
    )
    catchup = install.settings.flag("scheduler", "catchup_by_default", str(install.catalog.version < (3,)))
    with _empty_home(install):
        try:
            schedule = Schedule(_timetable(install, given, zone), zone, start, end, request.get("catchup", catchup))
            schedule.timetable.validate()
            next(schedule.runs(start), None)  # 30 February passes Airflow's own check
        except Exception as error:
            raise ToolkitError(f"schedule_cron: Airflow cannot schedule {str(request['cron'])!r}: {error}") from None
        return explain("What-if", schedule, situation, request, str(install.catalog.release))


def _default_zone(install: Install) -> str:
    import pendulum

    name = str(install.settings.get("core", "default_timezone", "utc").value)
    return zone_name(pendulum.local_timezone() if name == "system" else zone_named(name, "[core] default_timezone"))


def _timetable(install: Install, given: str | timedelta, zone: str) -> Any:
    """Asking Airflow which kind to use takes as long as all the rest, and is only needed off the defaults."""
    intervals = install.catalog.version < (3,)
    switched = any(install.settings.flag("scheduler", name, str(intervals)) != intervals for name in _SWITCHES)
    if switched or given in ("@once", "@continuous"):
        return configured_timetable(given, zone_named(zone))
    return default_timetable(given, zone_named(zone), intervals)


@contextmanager
def _empty_home(install: Install) -> Iterator[None]:
    """Importing Airflow writes to its home and loads a site's code, so it gets none of the install but two settings."""
    switches = {name: install.settings.get("scheduler", name, "").value for name in _SWITCHES}
    for name in [name for name in os.environ if name.startswith("AIRFLOW")]:
        del os.environ[name]
    os.environ.update({variable_name("scheduler", name): value for name, value in switches.items() if value})
    # Collecting garbage, at exit too, would take a third of this short-lived process's time.
    gc.disable()
    atexit.register(gc.freeze)
    with tempfile.TemporaryDirectory(prefix="airflow-what-if-") as home:
        os.environ.update(AIRFLOW_HOME=home, _AIRFLOW__AS_LIBRARY="1")
        yield
