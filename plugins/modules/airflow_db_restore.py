#!/usr/bin/python
# Copyright: airflow_ops.toolkit maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: airflow_db_restore
short_description: Put archived rows back into Airflow's database
description:
  - Restores what M(airflow_ops.toolkit.airflow_db_cleanup) archived, value for value. It can be repeated.
  - Leaves out a run that was made again since, and refuses an archive that no longer fits the tables.
author: airflow_ops.toolkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - airflow_ops.toolkit.install
  - airflow_ops.toolkit.install.check_mode
  - airflow_ops.toolkit.install.slices
options:
  archive_dir:
    description: The archive's folder, or that of one of its days.
    type: path
    required: true
  dags:
    description: DAG ids or patterns. By default everything is restored.
    type: raw
"""

EXAMPLES = r"""
- name: Bring back the billing DAGs
  airflow_ops.toolkit.airflow_db_restore:
    archive_dir: "{{ retention_archive_dir }}"
    dags: [billing_*]
"""

RETURN = r"""
restored:
  description: Rows put back, by table.
  returned: success
  type: dict
relinked:
  description: Links set again, by table.
  returned: success
  type: dict
skipped:
  description: What was left out, by reason.
  returned: success
  type: dict
files:
  description: How many files the archive has.
  returned: success
  type: int
rule:
  description: The retention rule that would keep the restored runs; null if there are none.
  returned: success
  type: dict
summary:
  description: The same in a few lines.
  returned: success
  type: list
seconds:
  description: Time taken.
  returned: success
  type: float
"""

from ..module_utils.bridge import SLICE_OPTIONS, airflow_module, run_job
from ..module_utils.retention.archive.job import restore


def main() -> None:
    options = {**SLICE_OPTIONS, "archive_dir": {"type": "path", "required": True}, "dags": {"type": "raw"}}
    run_job(airflow_module(options), restore)


if __name__ == "__main__":
    main()
