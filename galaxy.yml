---
namespace: airflow_ops
name: toolkit
version: 0.1.0
readme: README.md
authors:
  - airflow_ops.toolkit maintainers
description: Keeps Apache Airflow installs small, fast and understood.
license:
  - GPL-3.0-or-later
tags: [application, database, tools, airflow]
repository: ""
build_ignore:
  - .*
  - "*__pycache__"
  - ansible.cfg
  - benchmarks
  - collections
  - dist
  - extensions
  - harness
  - inventories
  - library
  - playbooks/demo.yml
  - pyproject.toml
  - reports
  - scripts
  - tests
  - uv.lock
