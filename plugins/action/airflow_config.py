"""Tells airflow_config how many hosts share the database."""

from __future__ import annotations

from typing import Any

from ansible_collections.airflow_ops.toolkit.plugins.plugin_utils import action
from ansible_collections.airflow_ops.toolkit.plugins.plugin_utils.installs import Installs


class ActionModule(action.ActionModule):
    def run_slices(self, arguments: dict[str, Any], variables: dict[str, Any]) -> dict[str, Any]:
        return super().run_slices({"hosts": len(Installs(self, variables).peers()), **arguments}, variables)
