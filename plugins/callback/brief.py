# Copyright: airflow_ops.toolkit maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: brief
type: stdout
short_description: Show only summaries, progress and failures
description:
  - Prints each play's name, its summaries as plain text, diffs and failures, and leaves out the list of tasks.
  - Choose it with E(ANSIBLE_STDOUT_CALLBACK=airflow_ops.toolkit.brief).
author: airflow_ops.toolkit maintainers (!UNKNOWN)
"""

from typing import Any

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "airflow_ops.toolkit.brief"

    def v2_playbook_on_play_start(self, play: Any) -> None:
        self._display.display(f"\n== {play.get_name()}", color="bright cyan")

    def v2_runner_on_ok(self, result: Any) -> None:
        if result._task.action.rpartition(".")[2] == "debug":
            message = result._result.get("msg", "")
            self._display.display("\n".join(map(str, message if isinstance(message, list) else [message])))

    def v2_on_file_diff(self, result: Any) -> None:
        if result._result.get("changed") and result._result.get("diff"):
            self._display.display(self._get_diff(result._result["diff"]))  # type: ignore[no-untyped-call]

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        cause = " ".join(str(result._result.get(part) or "") for part in ("msg", "stderr")).strip()
        self._display.display(f"{result._host.get_name()}: {cause}", color="red")

    def v2_runner_on_unreachable(self, result: Any) -> None:
        self.v2_runner_on_failed(result)
