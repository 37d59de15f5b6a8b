---
galaxy_info:
  author: airflow_ops.toolkit maintainers
  description: Backfills a range of a DAG's logical dates.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
