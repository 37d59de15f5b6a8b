#!/usr/bin/python
# Copyright: airflow_ops.toolkit maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: airflow_log_cleanup
short_description: Remove the logs of expired Airflow runs
description:
  - Builds paths from the metadata database and removes them, many at a time, without walking the logs that stay.
  - Also removes the folders that this leaves empty, and old logs of the DAG parser.
  - For an install with several hosts, use the C(retention) role, which keeps rows until every host is done.
author: airflow_ops.toolkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - airflow_ops.toolkit.install
  - airflow_ops.toolkit.install.check_mode
  - airflow_ops.toolkit.install.slices
  - airflow_ops.toolkit.retention
  - airflow_ops.toolkit.retention.logs
options:
  selection:
    description: From M(airflow_ops.toolkit.airflow_retention_info). By default the module selects for itself.
    type: dict
  store:
    description: The local log folder, or the S3 folder of Airflow's remote logging.
    type: str
    choices: [local, remote]
    default: local
  share:
    description: This host's place, from 0, and the number of hosts that split one volume by DAG.
    type: list
    elements: int
  verified:
    description: Go on although this host has no log of the recent runs, because another host has.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Remove the logs of runs that are older than 60 days
  airflow_ops.toolkit.airflow_log_cleanup:
    days: 60
  register: logs
"""

RETURN = r"""
logs:
  description: Task log files removed.
  returned: success
  type: int
parser_logs:
  description: Parser log files removed.
  returned: success
  type: int
orphan_logs:
  description: Log files without rows removed.
  returned: success
  type: int
kept:
  description: Selected runs that stay after all, by reason.
  returned: success
  type: dict
backlog:
  description: Selected runs that the time budget left.
  returned: success
  type: int
cleaned:
  description: The runs whose logs are gone, as a C(selection) for M(airflow_ops.toolkit.airflow_db_cleanup).
  returned: success
  type: dict
problems:
  description: Some of what could not be removed. The task fails if there is any.
  returned: success
  type: list
seconds:
  description: Time taken.
  returned: success
  type: float
"""

from ..module_utils.bridge import SLICE_OPTIONS, airflow_module, run_job
from ..module_utils.retention.logs.job import clean_logs
from ..module_utils.retention.options import LOG_OPTIONS, POLICY_OPTIONS


def main() -> None:
    own: dict[str, dict[str, object]] = {
        "selection": {"type": "dict"},
        "store": {"type": "str", "choices": ["local", "remote"], "default": "local"},
        "share": {"type": "list", "elements": "int"},
        "verified": {"type": "bool", "default": False},
    }
    run_job(airflow_module({**SLICE_OPTIONS, **POLICY_OPTIONS, **LOG_OPTIONS, **own}), clean_logs)


if __name__ == "__main__":
    main()
