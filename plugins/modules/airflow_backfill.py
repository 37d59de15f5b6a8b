#!/usr/bin/python
# Copyright: airflow_ops.toolkit maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: airflow_backfill
short_description: Backfill a range of a DAG's logical dates
description:
  - Works out the logical dates from the DAG's timetable, calls the installed release's own backfill command for
    those that need a run, and reports how each ended. Needs Airflow 2.2 or later.
  - Check mode lists the dates and what would happen to each. A second run does nothing unless O(reset) is set.
  - On Airflow 2 the command runs on this host, with the install's executor. On Airflow 3 the scheduler does the work.
author: airflow_ops.toolkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - airflow_ops.toolkit.install
  - airflow_ops.toolkit.install.slices
  - airflow_ops.toolkit.install.check_mode
options:
  dag_id:
    description: The DAG.
    type: str
    required: true
  start:
    description: The first logical date. A date with no time means midnight.
    type: raw
    required: true
  end:
    description: The last logical date, which is included.
    type: raw
    required: true
  timezone:
    description: The zone of dates that name none. By default Airflow's C(default_timezone), as on its command line.
    type: str
  reset:
    description: V(true) runs finished runs again, and V(failed) only those that failed.
    type: raw
    default: false
  max_runs:
    description: More runs than this need O(confirm).
    type: int
    default: 100
  confirm:
    description: The explicit yes for more than O(max_runs) runs.
    type: bool
    default: false
  wait:
    description: Whether to wait until the runs have ended.
    type: bool
    default: true
  once_per_install:
    description: Whether to skip all hosts of the play but the first with each C(airflow_install).
    type: bool
    default: true
"""

EXAMPLES = r"""
- name: List the four runs of 1 to 4 January
  airflow_ops.toolkit.airflow_backfill:
    dag_id: example
    start: 2022-01-01
    end: 2022-01-04
  check_mode: true
  register: backfill
"""

RETURN = r"""
runs:
  description:
    - For each C(logical_date), its C(local) time, the C(state) of any run that it had, and the C(action), which is
      V(create), V(rerun), V(resume), V(keep) or V(leave).
    - C(removed) is V(likely) or V(possible) where retention seems to have removed the run.
    - After a real run, C(outcome) is the state of each run that was started.
  returned: when the range could be planned
  type: list
  elements: dict
commands:
  description: The commands that were run, or would be.
  returned: when the range could be planned
  type: list
  elements: str
notes:
  description: A sentence on each thing that may surprise.
  returned: when the range could be planned
  type: list
  elements: str
summary:
  description: The plan and the outcome as lines of text.
  returned: when the range could be planned
  type: list
  elements: str
log:
  description: The file on the host with the commands' output.
  returned: when a command was run
  type: str
"""

from ..module_utils.bridge import SLICE_OPTIONS, airflow_module, run_job
from ..module_utils.schedule.backfill import backfill


def main() -> None:
    module = airflow_module(
        {
            **SLICE_OPTIONS,
            "dag_id": {"type": "str", "required": True},
            "start": {"type": "raw", "required": True},
            "end": {"type": "raw", "required": True},
            "timezone": {"type": "str"},
            "reset": {"type": "raw", "default": False},
            "max_runs": {"type": "int", "default": 100},
            "confirm": {"type": "bool", "default": False},
            "wait": {"type": "bool", "default": True},
            "once_per_install": {"type": "bool", "default": True},
        }
    )
    run_job(module, backfill)


if __name__ == "__main__":
    main()
