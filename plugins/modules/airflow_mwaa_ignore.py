#!/usr/bin/python
# Copyright: airflow_ops.toolkit maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: airflow_mwaa_ignore
short_description: Keep an MWAA environment's .airflowignore
description:
  - Does what M(airflow_ops.toolkit.airflow_ignore) does, for the DAG folder in the environment's S3 bucket.
  - Runs the bucket's DAG files on the machine that the module runs on.
author: airflow_ops.toolkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - airflow_ops.toolkit.install
  - airflow_ops.toolkit.install.check_mode
  - airflow_ops.toolkit.tuning
  - airflow_ops.toolkit.tuning.ignore
  - airflow_ops.toolkit.tuning.mwaa
"""

EXAMPLES = r"""
- name: Ignore the tests
  airflow_ops.toolkit.airflow_mwaa_ignore:
    name: production
    patterns:
      - path: tests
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

from ..module_utils.bridge import airflow_module, run_here
from ..module_utils.tuning import ignore, mwaa
from ..module_utils.tuning.mwaa_ignore import tune_mwaa_ignore


def main() -> None:
    run_here(airflow_module({**mwaa.OPTIONS, **ignore.OPTIONS}), tune_mwaa_ignore)


if __name__ == "__main__":
    main()
