#!/usr/bin/python
# Copyright: airflow_ops.toolkit maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: airflow_ignore
short_description: Keep an .airflowignore that hides no DAG
description:
  - Manages one block of the DAG folder's C(.airflowignore). The installed Airflow's matcher judges the result first,
    and a pattern that would hide a DAG is refused.
  - Runs DAG files, as Airflow does, to learn which define a DAG.
author: airflow_ops.toolkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - airflow_ops.toolkit.install
  - airflow_ops.toolkit.install.check_mode
  - airflow_ops.toolkit.tuning
  - airflow_ops.toolkit.tuning.ignore
"""

EXAMPLES = r"""
- name: Ignore the tests, and every helper that defines no DAG
  airflow_ops.toolkit.airflow_ignore:
    patterns:
      - path: tests
      - glob: "*_scratch.py"
    apply_proposals: true
"""

RETURN = r"""
path:
  description: Where the ignore file is.
  returned: success
  type: str
syntax:
  description: V(regexp) or V(glob).
  returned: when the file was checked
  type: str
hidden:
  description: The Python and zip files that Airflow's matcher hides.
  returned: when the file was checked
  type: list
  elements: str
flagged:
  description: The C(line), C(pattern) and C(problem) of each line that will not do what it seems to.
  returned: when the file was checked
  type: list
  elements: dict
proposals:
  description: Each C(file) that defines no DAG, with its C(pattern), its C(cpu_seconds) and whether it is C(applied).
  returned: when the file was checked
  type: list
  elements: dict
workload:
  description: The C(files) left to parse and their C(cpu_seconds); null without O(propose).
  returned: when the file was checked
  type: dict
summary:
  description: The result in words, line by line.
  returned: success
  type: list
  elements: str
"""

from ..module_utils.bridge import airflow_module, run_job
from ..module_utils.tuning.ignore import OPTIONS, tune_ignore


def main() -> None:
    run_job(airflow_module(OPTIONS), tune_ignore)


if __name__ == "__main__":
    main()
