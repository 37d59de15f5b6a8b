#!/usr/bin/python
# Copyright: airflow_ops.toolkit maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: airflow_dag_audit
short_description: Find the lines that make DAG files slow to parse, and write the patch that fixes them
description:
  - Parses each file that Airflow would parse, in a child process of its own, and puts the time on the lines that
    cause it. Reports costly imports, calls that leave the process, helper modules worth splitting, and DAGs that differ
    between two parses.
  - Writes a patch that moves imports into the tasks that use them, after proving it on a copy of the folder.
  - Parsing runs the DAG files' top-level code, up to three times, so run this as Airflow's user.
    The module itself writes nothing to the DAG folder or the database, and never reports a change.
author: airflow_ops.toolkit maintainers (!UNKNOWN)
options:
  report_dir:
    description:
      - A folder on the controller for C(report.json), C(report.html) and C(lazy-imports.patch).
      - Without it, and in check mode, no file is written.
    type: str
  timeout:
    description: Seconds after which a file is stopped. By default Airflow's C(dag_file_processor_timeout).
    type: float
  memory_mb:
    description: A file that takes this much more memory than Airflow itself is stopped.
    type: int
    default: 2048
  processes:
    description: Files parsed at once. By default Airflow's C(parsing_processes), and at most one a core.
    type: int
  min_seconds:
    description: An import or a line is reported if it costs at least this much. Calls are reported whatever they cost.
    type: float
    default: 0.05
  patch:
    description: Whether to make and prove the patch.
    type: bool
    default: true
  max_seconds:
    description: The task fails if a file takes longer to parse.
    type: float
  max_calls:
    description: The task fails if a file makes more network, database, subprocess, Variable and Connection calls.
    type: int
  fail_on:
    description:
      - Kinds of finding that fail the task.
      - With any budget set, a file that does not parse fails the task too, since it cannot be held to the budget.
    type: list
    elements: str
    choices: [failure, import, network, database, subprocess, variable, connection, code, print, unstable]
    default: []
  schedules:
    description: Whether to check the DAGs' schedules too, as M(airflow_ops.toolkit.airflow_schedule_info) does.
    type: bool
    default: true
  schedule_timezone:
    description: The team's time zone. By default Airflow's C(default_timezone).
    type: str
  schedule_flood_runs:
    description: A paused DAG is reported if unpausing would start more runs than this.
    type: int
    default: 20
  schedule_fail_on:
    description: Kinds of schedule finding that fail the task.
    type: list
    elements: str
    choices: [any, moving_start, catchup_flood, clock_change, naive_date, utc_drift, airflow3_shift, unchecked]
    default: []
  once_per_install:
    description: Whether to audit only on the play's first host of each C(airflow_install).
    type: bool
    default: true
  step:
    description: The part of the audit to do on the host. The action plugin sets this; leave it out.
    type: str
extends_documentation_fragment:
  - airflow_ops.toolkit.install
  - airflow_ops.toolkit.install.check_mode
"""

EXAMPLES = r"""
- name: Audit the DAG folder
  airflow_ops.toolkit.airflow_dag_audit:
  register: audit

- name: Show the ranked summary
  ansible.builtin.debug:
    msg: "{{ audit.summary }}"

- name: Fail if a file takes over 5 seconds, or calls anything while it is parsed
  airflow_ops.toolkit.airflow_dag_audit:
    max_seconds: 5
    max_calls: 0
    patch: false
"""

RETURN = r"""
summary:
  description: The slowest files, their causes and the patch, as lines of text.
  returned: unless the audit could not run
  type: list
  elements: str
totals:
  description: Counts of C(files), C(dags), C(failed) files and C(calls); the C(seconds) and C(core_share) of parsing.
  returned: unless the audit could not run
  type: dict
violations:
  description: One line for each budget that a file breaks.
  returned: unless the audit could not run
  type: list
  elements: str
report_files:
  description: The paths written on the controller.
  returned: unless the audit could not run
  type: list
  elements: str
"""

from ..module_utils.audit.job import audit_step
from ..module_utils.audit.kinds import KINDS
from ..module_utils.bridge import airflow_module, run_job
from ..module_utils.probes.schedules.check import FLOOD_RUNS
from ..module_utils.probes.schedules.findings import KINDS as SCHEDULE_KINDS


def main() -> None:
    options: dict[str, dict[str, object]] = {
        "report_dir": {"type": "str"},
        "timeout": {"type": "float"},
        "memory_mb": {"type": "int", "default": 2048},
        "processes": {"type": "int"},
        "min_seconds": {"type": "float", "default": 0.05},
        "patch": {"type": "bool", "default": True},
        "max_seconds": {"type": "float"},
        "max_calls": {"type": "int"},
        "fail_on": {"type": "list", "elements": "str", "choices": list(KINDS), "default": []},
        "schedules": {"type": "bool", "default": True},
        "schedule_timezone": {"type": "str"},
        "schedule_flood_runs": {"type": "int", "default": FLOOD_RUNS},
        "schedule_fail_on": {"type": "list", "elements": "str", "choices": ["any", *SCHEDULE_KINDS], "default": []},
        "once_per_install": {"type": "bool", "default": True},
        # It can carry the users' source code, which does not belong in the host's syslog.
        "step": {"type": "str", "no_log": True},
    }
    run_job(airflow_module(options), audit_step)


if __name__ == "__main__":
    main()
