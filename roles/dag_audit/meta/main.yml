---
galaxy_info:
  author: airflow_ops.toolkit maintainers
  description: Finds the lines that make DAG files slow to parse, and writes the patch.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
