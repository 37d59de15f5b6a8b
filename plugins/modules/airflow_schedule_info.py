#!/usr/bin/python
# Copyright: airflow_ops.toolkit maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: airflow_schedule_info
short_description: Show when a DAG runs, or check the schedules of all DAGs
description:
  - With O(dag_id), explains the next runs of a deployed DAG. With O(cron), explains a what-if, which needs no DAG
    file and no database. With neither, checks every DAG for schedule mistakes.
  - The answers come from the installed Airflow's own timetables, so it must be 2.2 or later. Nothing is changed.
  - Except for a what-if, DAG files are imported, as the scheduler does. Run this as Airflow's user.
author: airflow_ops.toolkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - airflow_ops.toolkit.install
  - airflow_ops.toolkit.install.check_mode
options:
  dag_id:
    description: The deployed DAG to explain.
    type: str
  cron:
    description: The what-if's schedule. A cron string, a preset such as V(@daily), or an interval such as V(90m).
    type: str
  start:
    description: The what-if's start date. A zone written after it becomes the DAG's zone.
    type: raw
  end:
    description: The what-if's end date.
    type: raw
  dag_timezone:
    description: The what-if DAG's zone. By default that of O(start), else Airflow's C(default_timezone).
    type: str
  catchup:
    description: By default the DAG's own, or for a what-if Airflow's C(catchup_by_default).
    type: bool
  unpause:
    description: When the DAG is switched on. By default now, or for a what-if its start date.
    type: raw
  manual_run:
    description: The date of a manual run to explain. By default O(unpause), else now.
    type: raw
  timezone:
    description:
      - The team's zone, to show times in and to measure drift against.
      - By default the DAG's zone, or when checking all DAGs Airflow's C(default_timezone).
    type: str
  count:
    description: How many runs to list, up to 1,000.
    type: int
    default: 5
  flood_runs:
    description: A paused DAG is reported if unpausing would start more runs than this.
    type: int
    default: 20
  fail_on:
    description: The kinds of finding that fail the task.
    type: list
    elements: str
    default: []
    choices: [any, moving_start, catchup_flood, clock_change, naive_date, utc_drift, airflow3_shift, unchecked]
  once_per_install:
    description: Whether to skip all hosts of the play but the first with each C(airflow_install).
    type: bool
    default: true
"""

EXAMPLES = r"""
- name: See a daily UTC schedule from Melbourne
  airflow_ops.toolkit.airflow_schedule_info:
    cron: "@daily"
    start: 2022-04-01
    timezone: Australia/Melbourne
  register: what_if

- name: Fail if any start date moves with each parse
  airflow_ops.toolkit.airflow_schedule_info:
    fail_on: [moving_start]
"""

RETURN = r"""
summary:
  description: The answer as lines of text.
  returned: success
  type: list
  elements: str
notes:
  description: A sentence on each thing that may surprise.
  returned: success
  type: list
  elements: str
zone:
  description: The zone of local times.
  returned: success
  type: str
runs:
  description:
    - For each run, C(utc) and C(local) with C(fires), C(logical_date), C(interval_start) and C(interval_end).
    - C(overdue) is true for a run that starts at once because its time has passed.
  returned: for one DAG or a what-if
  type: list
  elements: dict
certain:
  description: False if the start date moves, so that no run can be promised.
  returned: for one DAG or a what-if
  type: bool
runs_on_unpausing:
  description: How many C(runs) are due at once, and whether that number is C(exact).
  returned: for one DAG or a what-if
  type: dict
manual_run:
  description: What a manual run would cover, in the form of RV(runs).
  returned: for one DAG or a what-if
  type: dict
timetable:
  description: The timetable's class.
  returned: for one DAG or a what-if
  type: str
dag_timezone:
  description: The DAG's zone.
  returned: for one DAG or a what-if
  type: str
catchup:
  description: Whether catchup is on.
  returned: for one DAG or a what-if
  type: bool
dags:
  description: How many DAGs were checked.
  returned: when checking all DAGs
  type: int
findings:
  description: Each has C(kind), C(file), C(line), C(dags), C(message) and C(fix).
  returned: when checking all DAGs
  type: list
  elements: dict
counts:
  description: The number of findings of each kind.
  returned: when checking all DAGs
  type: dict
heat_map:
  description: For each hour, the tasks that start in each minute, on that minute's busiest day of the coming week.
  returned: when checking all DAGs
  type: list
  elements: list
peaks:
  description: The busiest minutes, with C(time), C(days), C(tasks) and C(dags).
  returned: when checking all DAGs
  type: list
  elements: dict
"""

from ..module_utils.bridge import airflow_module, run_job
from ..module_utils.probes.schedules.check import FLOOD_RUNS
from ..module_utils.probes.schedules.findings import KINDS
from ..module_utils.schedule.info import schedule_info


def main() -> None:
    options = {
        **{name: {"type": "str"} for name in ("dag_id", "cron", "dag_timezone", "timezone")},
        **{name: {"type": "raw"} for name in ("start", "end", "unpause", "manual_run")},
    }
    module = airflow_module(
        {
            **options,
            "catchup": {"type": "bool"},
            "count": {"type": "int", "default": 5},
            "flood_runs": {"type": "int", "default": FLOOD_RUNS},
            "fail_on": {"type": "list", "elements": "str", "default": [], "choices": ["any", *KINDS]},
            "once_per_install": {"type": "bool", "default": True},
        }
    )
    run_job(module, schedule_info)


if __name__ == "__main__":
    main()
