#!/usr/bin/python
# Copyright: airflow_ops.toolkit maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: airflow_config
short_description: Tune Airflow's settings on a host
description:
  - Sets a profile and further options in C(airflow.cfg) or in an environment file, and keeps every other byte.
  - The installed Airflow reads the result before it replaces the old file, of which a backup stays.
options:
  env_file:
    description:
      - An environment file to write to instead of C(airflow.cfg).
      - By default O(airflow_env_file) if there is no C(airflow.cfg).
    type: path
  hosts:
    description: How many hosts share the database's connections. By default, those of this host's C(airflow_install).
    type: int
  config_template:
    description: Jinja2 source for a new C(airflow.cfg). It gets C(sections) and C(release).
    type: str
  env_template:
    description: Jinja2 source for a new environment file. It gets C(variables) and C(release).
    type: str
author: airflow_ops.toolkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - airflow_ops.toolkit.install
  - airflow_ops.toolkit.install.check_mode
  - airflow_ops.toolkit.tuning
  - airflow_ops.toolkit.tuning.settings
"""

EXAMPLES = r"""
- name: Apply the fixed profile, with a longer timeout for slow files
  airflow_ops.toolkit.airflow_config:
    profile: low_cpu
    options:
      dag_file_processor_timeout: 120

- name: See what auto would choose
  airflow_ops.toolkit.airflow_config:
    profile: auto
  check_mode: true
"""

RETURN = r"""
settings:
  description:
    - For each option its C(previous) value, the C(wanted) one, the C(value) that Airflow will use with its C(origin),
      and the C(reason) and C(cost) of the choice.
    - C(state) is V(changed), V(unchanged), V(kept) if the site set it on purpose, or V(overridden).
  returned: success
  type: list
  elements: dict
release:
  description: The release of Airflow.
  returned: success
  type: str
path:
  description: The file that holds the settings.
  returned: success
  type: str
backup_file:
  description: The copy of the former file; null if none was replaced.
  returned: success
  type: str
restart_due:
  description: Whether a value that Airflow uses has changed.
  returned: success
  type: bool
file_mark:
  description: The same on hosts that share the file, so that all can restart if one changed it; null with no file.
  returned: success
  type: str
stale:
  description: A sentence on each line or variable that seems to set one of the options and does not.
  returned: success
  type: list
  elements: str
summary:
  description: The result in words, line by line.
  returned: success
  type: list
  elements: str
"""

from ..module_utils.bridge import airflow_module, run_job
from ..module_utils.process import Json
from ..module_utils.tuning.config import tune_config
from ..module_utils.tuning.plan import OPTIONS


def main() -> None:
    options: dict[str, Json] = {
        "env_file": {"type": "path"},
        "hosts": {"type": "int"},
        "config_template": {"type": "str"},
        "env_template": {"type": "str"},
    }
    run_job(airflow_module({**OPTIONS, **options}), tune_config)


if __name__ == "__main__":
    main()
