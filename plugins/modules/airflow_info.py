#!/usr/bin/python
# Copyright: airflow_ops.toolkit maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: airflow_info
short_description: Describe an Airflow install
description:
  - Finds the release, interpreter, database and folders of an install, and each setting's effective value with its
    origin, by the installed release's own rules.
  - Neither imports Airflow nor connects to its database. Secrets are masked.
author: airflow_ops.toolkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - airflow_ops.toolkit.install
  - airflow_ops.toolkit.install.check_mode
"""

EXAMPLES = r"""
- name: Read the install
  airflow_ops.toolkit.airflow_info:
  register: airflow

- name: Show where a setting comes from
  ansible.builtin.debug:
    var: airflow.settings['core.parallelism']
"""

RETURN = r"""
release:
  description: The installed release; null if the interpreter has no Airflow.
  returned: success
  type: str
  sample: 2.11.2
python:
  description: The interpreter that the collection's work runs under.
  returned: success
  type: str
home:
  description: Airflow's home folder.
  returned: success
  type: str
config_file:
  description: The path of C(airflow.cfg); null if there is none.
  returned: success
  type: str
database:
  description: The database's C(url) without its password, the C(origin) of that URL, and any custom C(schema).
  returned: success
  type: dict
log_dir:
  description: The folder of task logs.
  returned: success
  type: str
dags_dir:
  description: The DAG folder.
  returned: success
  type: str
settings:
  description: For each C(section.key), its C(value) and C(origin), and an C(error) if Airflow could not read it.
  returned: success
  type: dict
  sample: {"core.parallelism": {"value": "32", "origin": "default"}}
"""

from ..module_utils.bridge import airflow_module, run_job
from ..module_utils.install.info import describe_install


def main() -> None:
    run_job(airflow_module({}), describe_install)


if __name__ == "__main__":
    main()
