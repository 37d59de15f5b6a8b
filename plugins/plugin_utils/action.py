"""The controller's side of every module: it fills in where Airflow is, and drives long work slice by slice."""

from __future__ import annotations

import gc
import json
from datetime import date
from typing import Any

from ansible.module_utils.common.validation import check_type_dict
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils.bridge import LOCATION_OPTIONS, SEALED_NAMES


class ActionModule(ActionBase):
    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        # Packing a module builds many syntax trees, which the collector would go through again and again.
        gc.set_threshold(100_000)
        variables = task_vars or {}
        if "_raw_params" in variables:
            # Ansible keeps what follows a space in `-e name=a b` under this name, and a cut date is still a date.
            return {"failed": True, "msg": "A value given with -e was cut at a space. Quote it: -e \"name='a b'\"."}
        given = {**self.location(variables), **self._task.args}
        # YAML makes objects of unquoted dates.
        arguments = {name: value.isoformat() if isinstance(value, date) else value for name, value in given.items()}
        for name in set(SEALED_NAMES).intersection(arguments):
            try:
                mapping = check_type_dict(arguments[name] or {})
                arguments[name] = json.dumps(mapping, default=str) if mapping else None
            except TypeError:
                return {"failed": True, "msg": f"{name} must be a mapping."}
        try:
            return self.run_slices(arguments, variables)
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)  # type: ignore[no-untyped-call]

    def location(self, variables: dict[str, Any]) -> dict[str, Any]:
        """The airflow_* variables of the host that the module will run on."""
        delegate = self._task.delegate_to
        own = variables["ansible_delegated_vars"][delegate] if delegate else {}
        known = {**variables, **own}
        return {name: self._templar.template(known[name]) for name in LOCATION_OPTIONS if name in known}

    def run_slices(self, arguments: dict[str, Any], variables: dict[str, Any]) -> dict[str, Any]:
        """Ansible can neither stream a module's output nor interrupt it, so a long job returns every few seconds."""
        # Under a short name, Ansible would not resolve the module's relative imports.
        name = "airflow_ops.toolkit." + self._task.action.rpartition(".")[2]
        while True:
            result: dict[str, Any] = self._execute_module(name, dict(arguments), task_vars=variables)
            if not result.get("resume"):
                return result
            Display().display(f"[{variables['inventory_hostname']}] {result['progress']}")
            arguments = {**arguments, "resume": result["resume"]}
