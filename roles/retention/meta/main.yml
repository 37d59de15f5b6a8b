---
galaxy_info:
  author: airflow_ops.toolkit maintainers
  description: Removes old Airflow task logs by reading the metadata database, then trims its tables.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
