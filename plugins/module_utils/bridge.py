"""The one file here that knows Ansible: shared options, and a job's answer as a module result."""

from __future__ import annotations

import json
from typing import Any, Callable, NoReturn

from ansible.module_utils.basic import AnsibleModule

from . import worker
from .errors import Refusal, ToolkitError
from .install.location import Location
from .install.secrets import MASK
from .process import Json, describe

# Ansible would blank each value of a no_log mapping wherever it occurs, even a "1" in a count. So the action plugin
# sends these as one JSON text.
SEALED_NAMES = ("airflow_env", "options", "custom_options")
LOCATION_OPTIONS: dict[str, Json] = {
    "airflow_home": {"type": "path"},
    "airflow_python": {"type": "path"},
    "airflow_db_url": {"type": "str", "no_log": True},
    "airflow_log_dir": {"type": "path"},
    "airflow_dags_dir": {"type": "path"},
    "airflow_env": {"type": "raw", "no_log": True},
    "airflow_env_file": {"type": "path"},
}
SLICE_OPTIONS: dict[str, Json] = {"resume": {"type": "dict"}}


def airflow_module(options: dict[str, Json], **rules: Any) -> AnsibleModule:
    return AnsibleModule(argument_spec={**LOCATION_OPTIONS, **options}, supports_check_mode=True, **rules)


def run_job(module: AnsibleModule, job: worker.Job) -> NoReturn:
    """Runs the job under Airflow's interpreter."""
    run_here(module, lambda location, request: worker.run(location, job, request))


def run_here(module: AnsibleModule, job: Callable[[Location, Json], Json]) -> NoReturn:
    """Ends the module with the job's answer. `failed` with `msg`, and `warnings`, are passed on as such."""
    given = {
        name: json.loads(value) if name in SEALED_NAMES and value else value for name, value in module.params.items()
    }
    request = {name: value for name, value in given.items() if name not in LOCATION_OPTIONS}
    request.update(check_mode=module.check_mode, diff_mode=module._diff)
    where = {name[len("airflow_") :]: given.get(name) for name in LOCATION_OPTIONS}
    # Hidden whole in the echo of the arguments, a URL with no password can still be shown in a summary.
    for name, option in module.argument_spec.items():
        if option.get("no_log") and module.params[name]:
            module.params[name] = MASK
    module.no_log_values.clear()
    try:
        result = job(Location(**where), request)
    except (ToolkitError, OSError) as error:
        result = {"failed": True, "msg": describe(error), "refused": isinstance(error, Refusal)}
    for warning in result.pop("warnings", ()):
        module.warn(warning)
    if result.pop("failed", False):
        module.fail_json(**result)
    module.exit_json(**{"changed": False, **result})
