---
galaxy_info:
  author: airflow_ops.toolkit maintainers
  description: Shows the state of each Airflow install on one screen, and changes nothing.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
