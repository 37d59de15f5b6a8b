#!/usr/bin/python
# Copyright: airflow_ops.toolkit maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: airflow_db_cleanup
short_description: Remove expired runs and other history from Airflow's database
description:
  - Removes whole runs with all that hangs on them, then old event-log, job and other history rows.
  - Works in short transactions, waits only briefly for locks, and makes no copy tables.
author: airflow_ops.toolkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - airflow_ops.toolkit.install
  - airflow_ops.toolkit.install.check_mode
  - airflow_ops.toolkit.install.slices
  - airflow_ops.toolkit.retention
  - airflow_ops.toolkit.retention.rows
options:
  selection:
    description:
      - The C(cleaned) result of M(airflow_ops.toolkit.airflow_log_cleanup), made with the same O(days), O(before)
        and O(rules). Needed unless O(rows_only) is set.
    type: dict
"""

EXAMPLES = r"""
- name: Remove the logs first, since the rows are the only map to them
  airflow_ops.toolkit.airflow_log_cleanup:
    days: 45
  register: logs

- name: Remove the same runs from the database
  airflow_ops.toolkit.airflow_db_cleanup:
    days: 45
    selection: "{{ logs.cleaned }}"
"""

RETURN = r"""
rows:
  description: Rows removed by table, cascades included.
  returned: success
  type: dict
unlinked:
  description: Rows whose link to a removed row was set to NULL, by table.
  returned: success
  type: dict
kept:
  description: Selected runs that stay after all, by reason.
  returned: success
  type: dict
backlog:
  description: Selected runs that are left for the next time.
  returned: success
  type: int
rows_left:
  description: Old rows that could not be removed, by table.
  returned: success
  type: dict
tables_not_reached:
  description: History tables that the time budget or a failure left unfinished.
  returned: success
  type: list
leftover_tables:
  description: Bytes by name, for the tables that C(airflow db clean) left.
  returned: success
  type: dict
dropped_tables:
  description: Those of them that were dropped.
  returned: success
  type: list
problems:
  description: What failed. The task fails if there is any.
  returned: success
  type: list
longest_transaction:
  description: In seconds.
  returned: success
  type: float
seconds:
  description: Time taken.
  returned: success
  type: float
"""

from ..module_utils.bridge import SLICE_OPTIONS, airflow_module, run_job
from ..module_utils.retention.options import POLICY_OPTIONS, ROW_OPTIONS
from ..module_utils.retention.rows.job import clean_rows


def main() -> None:
    run_job(
        airflow_module({**SLICE_OPTIONS, **POLICY_OPTIONS, **ROW_OPTIONS, "selection": {"type": "dict"}}), clean_rows
    )


if __name__ == "__main__":
    main()
