#!/usr/bin/python
# Copyright: airflow_ops.toolkit maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: airflow_retention_info
short_description: Select the runs that retention would remove
description:
  - Checks the options, the database, the log templates and the log folder, and selects the expired runs.
  - Changes nothing. Its selection can be given to M(airflow_ops.toolkit.airflow_log_cleanup) on several hosts.
author: airflow_ops.toolkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - airflow_ops.toolkit.install
  - airflow_ops.toolkit.install.check_mode
  - airflow_ops.toolkit.retention
  - airflow_ops.toolkit.retention.logs
  - airflow_ops.toolkit.retention.rows
  - airflow_ops.toolkit.retention.remote
options:
  select:
    description: Whether to select runs as well as check this host. One host of each install is enough.
    type: bool
    default: true
  sizes:
    description: Whether to measure the tables too.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Count the runs that are older than 90 days
  airflow_ops.toolkit.airflow_retention_info:
    days: 90
  register: plan
"""

RETURN = r"""
selection:
  description: The selected runs, packed. Its content is private.
  returned: success
  type: dict
expired_runs:
  description: How many runs would go.
  returned: success
  type: int
log_only_runs:
  description: How many more would lose only their logs.
  returned: success
  type: int
kept:
  description: How many runs past the cutoff stay, by reason.
  returned: success
  type: dict
cutoff:
  description: The default cutoff.
  returned: success
  type: str
has_recent_logs:
  description: Whether this host has a log of the recent runs; null if they wrote none.
  returned: success
  type: bool
largest_dags:
  description: The DAGs with the most runs, each with that number.
  returned: success
  type: list
table_bytes:
  description: With O(sizes), each table's size with its indexes.
  returned: success
  type: dict
leftover_tables:
  description: Bytes by name, for the tables that C(airflow db clean) left.
  returned: success
  type: dict
"""

from ..module_utils.bridge import airflow_module, run_job
from ..module_utils.retention.options import ALL_OPTIONS
from ..module_utils.retention.survey import survey


def main() -> None:
    own = {"select": {"type": "bool", "default": True}, "sizes": {"type": "bool", "default": False}}
    run_job(airflow_module({**ALL_OPTIONS, **own}), survey)


if __name__ == "__main__":
    main()
