"""The action of the modules that act on one host of each install."""

from __future__ import annotations

from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean

from . import action
from .installs import Installs


class ActionModule(action.ActionModule):
    def run_slices(self, arguments: dict[str, Any], variables: dict[str, Any]) -> dict[str, Any]:
        if boolean(arguments.get("once_per_install", True)):
            # Failed hosts count too: otherwise a failure would hand the work to the next host.
            installs, own = Installs(self, variables), variables["inventory_hostname"]
            install = installs.name_of(own)
            peers = (host for host in variables["ansible_play_hosts_all"] if installs.name_of(host) == install)
            chosen = next(peers, own)
            if chosen != own:
                return {"skipped": True, "changed": False, "msg": f"{chosen} acts for this install."}
        return super().run_slices(arguments, variables)
