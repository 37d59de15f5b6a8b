"""Which hosts of the inventory belong to one Airflow."""

from __future__ import annotations

from typing import Any

from ansible.plugins.loader import lookup_loader


class Installs:
    def __init__(self, action: Any, variables: dict[str, Any]) -> None:
        self._action, self._variables = action, variables
        # hostvars lacks what was given to the play or the role.
        in_inventory = "airflow_install" in variables["hostvars"][variables["inventory_hostname"]]
        self._fallback = None if in_inventory else action._templar.template(variables.get("airflow_install"))

    def name_of(self, host: str) -> str:
        return str(self._variables["hostvars"][host].get("airflow_install") or self._fallback or "default")

    def members(self) -> dict[str, list[str]]:
        """Whatever --limit says: the hosts that it leaves out have logs and database connections too."""
        action, variables = self._action, self._variables
        lookup = lookup_loader.get(
            "ansible.builtin.inventory_hostnames", loader=action._loader, templar=action._templar
        )
        patterns = action._templar.template(action._task.get_play().hosts)
        targeted = lookup.run([",".join(patterns) if isinstance(patterns, list) else patterns], variables)
        everyone = [*variables["groups"].get("airflow", ()), *targeted, *variables["ansible_play_hosts_all"]]
        found: dict[str, list[str]] = {}
        for host in dict.fromkeys(map(str, everyone)):
            found.setdefault(self.name_of(host), []).append(host)
        return found

    def peers(self) -> list[str]:
        """The hosts of the current host's install, itself included."""
        own = self._variables["inventory_hostname"]
        return self.members().get(self.name_of(own), [own])
