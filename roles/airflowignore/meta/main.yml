---
galaxy_info:
  author: airflow_ops.toolkit maintainers
  description: Keeps an .airflowignore that hides no DAG.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
