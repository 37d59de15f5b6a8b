#!/usr/bin/python
# Copyright: airflow_ops.toolkit maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: airflow_retention_job
short_description: Install the program and settings of the nightly clean-up
description:
  - Checks the settings, and writes a zipapp of the clean-up with a private settings file.
  - The C(retention) role adds the systemd timer or cron line that starts it.
author: airflow_ops.toolkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - airflow_ops.toolkit.install
  - airflow_ops.toolkit.install.check_mode
  - airflow_ops.toolkit.retention
  - airflow_ops.toolkit.retention.logs
  - airflow_ops.toolkit.retention.rows
  - airflow_ops.toolkit.retention.remote
options:
  state:
    description: Whether the files should be there.
    type: str
    choices: [present, absent]
    default: present
  at:
    description: The time of day as C(HH:MM), in the host's zone; V(true) means 02:30.
    type: raw
    default: true
  host:
    description: The host's name in mails.
    type: str
    required: true
  install:
    description: The install's name in metrics and in the timer's name.
    type: str
    default: default
  trims:
    description: Whether this host trims the database.
    type: bool
    default: true
  one_of_several:
    description: Whether the install has other hosts. The job then also sweeps orphans.
    type: bool
    default: false
  folder:
    description: Where the files go. By default C(~/.local/share/airflow_ops).
    type: path
  email:
    description: Addresses to tell of a failure, through the server in Airflow's C([smtp]) settings.
    type: list
    elements: str
  metrics_file:
    description: A C(.prom) file to write for the node exporter's textfile collector.
    type: path
"""

EXAMPLES = r"""
- name: Write the job, to be started by a scheduler of your own
  airflow_ops.toolkit.airflow_retention_job:
    host: "{{ inventory_hostname }}"
    folder: "{{ airflow_home }}/nightly"
    days: 60
  register: job
"""

RETURN = r"""
command:
  description: The command that runs the job. Add C(--check) for a dry run.
  returned: success
  type: list
exec_start:
  description: The command, quoted for systemd.
  returned: success
  type: str
cron_line:
  description: The command, quoted for cron.
  returned: success
  type: str
name:
  description: The name for its timer.
  returned: success
  type: str
user:
  description: The account that it must run as.
  returned: success
  type: str
days:
  description: The days that the job keeps where no rule says otherwise.
  returned: success
  type: int
hour:
  description: From O(at).
  returned: success
  type: int
minute:
  description: From O(at).
  returned: success
  type: int
has_systemd:
  description: Whether the host runs systemd.
  returned: success
  type: bool
"""

from ..module_utils.bridge import airflow_module, run_here, run_job
from ..module_utils.retention.nightly.setup import set_up, take_down
from ..module_utils.retention.options import ALL_OPTIONS


def main() -> None:
    module = airflow_module(
        {
            **ALL_OPTIONS,
            "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
            "at": {"type": "raw", "default": True},
            "host": {"type": "str", "required": True},
            "install": {"type": "str", "default": "default"},
            "trims": {"type": "bool", "default": True},
            "one_of_several": {"type": "bool", "default": False},
            "folder": {"type": "path"},
            "email": {"type": "list", "elements": "str"},
            "metrics_file": {"type": "path"},
        }
    )
    if module.params["state"] == "absent":
        run_here(module, take_down)
    run_job(module, set_up)


if __name__ == "__main__":
    main()
