#!/usr/bin/python
# Copyright: airflow_ops.toolkit maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: retention_fleet
short_description: Share out the retention role's work among hosts (internal)
description:
  - Runs on the controller, once for each step of the C(retention) role, and is of no use outside it.
author: airflow_ops.toolkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - airflow_ops.toolkit.install.check_mode
options:
  step:
    description: Which duties to hand out.
    type: str
    required: true
    choices: [start, logs, rows, report]
  options:
    description: At the start, the role's settings.
    type: dict
  foreign_variables:
    description: At the start, variables that look like the role's but are not.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Use it through the role
  ansible.builtin.include_role:
    name: airflow_ops.toolkit.retention
"""

RETURN = r"""
duties:
  description: By host, what it is to do next.
  returned: success
  type: dict
"""
