"""The action of the modules that take typed dates and act on one host of each install."""

from __future__ import annotations

from datetime import date
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean

from . import action


class ActionModule(action.ActionModule):
    def run_slices(self, arguments: dict[str, Any], variables: dict[str, Any]) -> dict[str, Any]:
        if "_raw_params" in variables:
            # Ansible keeps what follows a space in `-e name=a b` under this name, and a cut date is still a date.
            return {"failed": True, "msg": "A value given with -e was cut at a space. Quote it: -e \"name='a b'\"."}
        if boolean(arguments.get("once_per_install", True)):
            chosen = _first_of_install(variables)
            if chosen != variables["inventory_hostname"]:
                return {"skipped": True, "changed": False, "msg": f"{chosen} acts for this install."}
        # YAML makes objects of unquoted dates.
        typed = {name: value.isoformat() for name, value in arguments.items() if isinstance(value, date)}
        return super().run_slices({**arguments, **typed}, variables)


def _first_of_install(variables: dict[str, Any]) -> str:
    """Chosen among all the play's hosts, failed ones too: otherwise a failure would hand the work to the next host."""
    own, hosts = variables["inventory_hostname"], variables["hostvars"]
    install = hosts[own].get("airflow_install")
    peers = (host for host in variables["ansible_play_hosts_all"] if hosts[host].get("airflow_install") == install)
    return str(next(peers, own))
