---
galaxy_info:
  author: airflow_ops.toolkit maintainers
  description: Shows when a DAG runs, or checks the schedules of all DAGs.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
