---
galaxy_info:
  author: airflow_ops.toolkit maintainers
  description: Tunes Airflow's scheduler.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
