"""The action of the modules that act on one host of each install."""

from __future__ import annotations

from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean

from . import action


class ActionModule(action.ActionModule):
    def run_slices(self, arguments: dict[str, Any], variables: dict[str, Any]) -> dict[str, Any]:
        if boolean(arguments.get("once_per_install", True)):
            chosen = _first_of_install(variables)
            if chosen != variables["inventory_hostname"]:
                return {"skipped": True, "changed": False, "msg": f"{chosen} acts for this install."}
        return super().run_slices(arguments, variables)


def _first_of_install(variables: dict[str, Any]) -> str:
    """Chosen among all the play's hosts, failed ones too: otherwise a failure would hand the work to the next host."""
    own, hosts = variables["inventory_hostname"], variables["hostvars"]
    install = hosts[own].get("airflow_install")
    peers = (host for host in variables["ansible_play_hosts_all"] if hosts[host].get("airflow_install") == install)
    return str(next(peers, own))
