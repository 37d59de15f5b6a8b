"""Gathers the results of all hosts for the retention role, and hands each host its next duty."""

from __future__ import annotations

import time
from typing import Any

from ansible.plugins.action import ActionBase
from ansible.utils.vars import load_extra_vars

from ansible_collections.airflow_ops.toolkit.plugins.module_utils.process import Json
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.retention import fleet as fleets
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.retention.report import report
from ansible_collections.airflow_ops.toolkit.plugins.plugin_utils.installs import Installs
from ansible_collections.airflow_ops.toolkit.plugins.plugin_utils.retention_variables import for_one_run, misspelt

_OUT_OF_STEP = ("free", "host_pinned")


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: str | None = None, task_vars: Json | None = None) -> Json:
        super().run(tmp, task_vars)
        self._variables = variables = task_vars or {}
        step = self._task.args["step"]
        if step == "start":
            return self._start()
        strategy = self._task.get_play().strategy
        if len(variables["ansible_play_batch"]) > 1 and strategy.endswith(_OUT_OF_STEP):
            message = f"Rows wait for every host's logs, which the strategy {strategy} does not. Set strategy: linear."
            return {"failed": True, "msg": message}
        duties: Json = {host: {} for host in variables["ansible_play_batch"]}
        for name, fleet in self._fleets(variables["__retention_start"]).items():
            if step == "logs":
                duties.update({host.name: fleet.log_duty(host) for host in fleet.here})
            elif fleet.speaker and step == "rows":
                duties[fleet.speaker] = fleet.row_duty() or {}
            elif fleet.speaker:
                duties[fleet.speaker] = {"install": name, **report(fleet, bool(self._task.check_mode))}
        return {"duties": duties}

    def _start(self) -> Json:
        variables, arguments = self._variables, self._task.args
        batch, hostvars = variables["ansible_play_batch"], variables["hostvars"]
        names = {*variables, *(name for host in batch for name in hostvars[host])}
        if mistake := misspelt(names, arguments["foreign_variables"]):
            return {"failed": True, "msg": mistake}
        # Results of another play must not count.
        start = {
            "turn": self._task.get_play()._uuid,
            "installs": Installs(self, variables).members(),
            "options": {**arguments["options"], "started": time.time()},
        }
        duties = {}
        for name, fleet in self._fleets(start, starting=True).items():
            earlier = (hostvars[host.name]["__retention_start"] for host in fleet.surveyed)
            start["options"]["started"] = min(each["options"]["started"] for each in (start, *earlier))
            for host in fleet.here:
                duties[host.name] = {
                    "install": name,
                    "selects": host.name == fleet.selector,
                    "is_last": host is fleet.hosts[-1],
                    "is_alone": len(fleet.hosts) == 1,
                }
        return {**start, "duties": duties, "for_one_run": for_one_run(load_extra_vars(self._loader))}

    def _fleets(self, start: Json, starting: bool = False) -> dict[str, fleets.Fleet]:
        variables = self._variables
        batch, active = set(variables["ansible_play_batch"]), set(variables["ansible_play_hosts"])
        order = {name: place for place, name in enumerate(variables["ansible_play_hosts_all"])}
        batch_end = max(order[name] for name in batch)

        def host(name: str) -> fleets.Host:
            own = variables["hostvars"][name]
            began = own.get("__retention_start", {}).get("turn") == start["turn"] and not (starting and name in batch)
            if name in batch or name not in order:
                turn = fleets.HERE if name in batch else fleets.LEFT_OUT
            else:
                turn = fleets.TO_COME if name in active and not began and order[name] > batch_end else fleets.FINISHED
            results = (
                own.get(f"__retention_{task}") if began else None for task in ("survey", "logs", "remote", "rows")
            )
            return fleets.Host(name, turn, *map(_unless_skipped, results))

        return {
            str(install): fleets.Fleet([host(str(name)) for name in names], start["options"])
            for install, names in start["installs"].items()
            if batch.intersection(names)
        }


def _unless_skipped(result: Any) -> Json:
    return dict(result) if result and not result.get("skipped") else {}
