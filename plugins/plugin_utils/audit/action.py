"""Runs the audit's steps on the host, and writes the reports on the controller."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from ansible.utils.display import Display

from ...module_utils.errors import ToolkitError
from ...module_utils.process import Json
from .. import action, once_per_install
from .audit import run_audit
from .host import Host
from .output import write_reports
from .summary import summarize


class _StepFailed(Exception):
    """Carries the module's result."""


class _Audit(action.ActionModule):
    def run_slices(self, arguments: dict[str, Any], variables: dict[str, Any]) -> dict[str, Any]:
        run_module = super().run_slices

        def step(order: Json) -> Json:
            result = run_module({**arguments, "step": json.dumps(order)}, variables)
            if result.get("failed") or "answer" not in result:
                raise _StepFailed(result)
            # As one string it is spared Ansible's walk over every value of a result.
            answer: Json = json.loads(result["answer"])
            return answer

        try:
            described = step({"name": "describe"})
            options = described["options"]
            arguments = {**arguments, "timeout": options["timeout"], "processes": options["processes"]}
            host = Host(step, lambda line: Display().display(f"[{variables['inventory_hostname']}] {line}"))
            report, patch = run_audit(host, described["airflow"], options)
            folder = Path(options["report_dir"]).expanduser().absolute() if options["report_dir"] else None
            written = write_reports(folder, report, patch) if folder and not options["check_mode"] else []
        except _StepFailed as failure:
            return dict(failure.args[0])
        except ToolkitError as error:
            return {"failed": True, "msg": str(error)}
        except OSError as error:
            return {"failed": True, "msg": f"On the controller: {error}"}
        result = {
            "changed": False,
            "summary": summarize(report, folder, bool(written)),
            "totals": report["totals"],
            "violations": report["violations"],
            "report_files": written,
        }
        if report["violations"]:
            result.update(failed=True, msg=f"Over budget: {'; '.join(report['violations'][:10])}")
        return result


class ActionModule(once_per_install.ActionModule, _Audit):
    """Chooses the host first, so that the others run no step."""
