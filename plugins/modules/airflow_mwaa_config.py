#!/usr/bin/python
# Copyright: airflow_ops.toolkit maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: airflow_mwaa_config
short_description: Tune an MWAA environment's configuration options
description:
  - Merges a profile and further options into the environment's options, and sends them only if one has changed.
  - Workers are replaced gracefully, so running tasks finish. An environment that is busy is waited for.
options:
  wait:
    description: Whether to wait for the outcome of the update.
    type: bool
    default: true
  wait_timeout:
    description: Seconds to wait for a busy environment, and again for the update.
    type: int
    default: 3600
  poll_interval:
    description: Seconds between looks at the environment.
    type: float
    default: 30
author: airflow_ops.toolkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - airflow_ops.toolkit.install
  - airflow_ops.toolkit.install.check_mode
  - airflow_ops.toolkit.tuning
  - airflow_ops.toolkit.install.slices
  - airflow_ops.toolkit.tuning.settings
  - airflow_ops.toolkit.tuning.mwaa
"""

EXAMPLES = r"""
- name: Apply the fixed profile, which needs no local Airflow
  airflow_ops.toolkit.airflow_mwaa_config:
    name: production
    profile: low_cpu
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
summary:
  description: The result in words, line by line.
  returned: success
  type: list
  elements: str
"""

from ..module_utils.bridge import SLICE_OPTIONS, airflow_module, run_here
from ..module_utils.tuning import mwaa, plan
from ..module_utils.tuning.mwaa_config import tune_mwaa_config


def main() -> None:
    options = {
        "wait": {"type": "bool", "default": True},
        "wait_timeout": {"type": "int", "default": 3600},
        "poll_interval": {"type": "float", "default": 30},
    }
    run_here(airflow_module({**mwaa.OPTIONS, **plan.OPTIONS, **SLICE_OPTIONS, **options}), tune_mwaa_config)


if __name__ == "__main__":
    main()
