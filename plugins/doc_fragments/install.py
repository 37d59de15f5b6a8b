from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  airflow_home:
    description: The folder with C(airflow.cfg). By default E(AIRFLOW_HOME), else C(~/airflow).
    type: path
  airflow_python:
    description:
      - The interpreter that Airflow is installed in.
      - By default that of a virtual environment in or beside the home, else of C(airflow) on the E(PATH),
        else the one that Ansible uses.
    type: path
  airflow_db_url:
    description: The metadata database, in place of what the settings say.
    type: str
  airflow_log_dir:
    description: The folder of task logs, in place of what the settings say.
    type: path
  airflow_dags_dir:
    description: The DAG folder, in place of what the settings say.
    type: path
  airflow_env:
    description: A mapping with the environment variables of Airflow's services, which an SSH session does not see.
    type: raw
  airflow_env_file:
    description: A file of C(NAME=value) lines with those variables. O(airflow_env) wins over it.
    type: path
notes:
  - Each C(airflow_*) option defaults to the Ansible variable of the same name.
"""

    SLICES = r"""
options:
  resume:
    description: Where the previous slice of work ended. The action plugin sets this; leave it out.
    type: dict
"""

    CHECK_MODE = r"""
options: {}
attributes:
  check_mode:
    description: Reports what a real run would do, and changes nothing.
    support: full
"""
