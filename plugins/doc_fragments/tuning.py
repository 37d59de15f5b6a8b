from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
attributes:
  diff_mode:
    description: Shows what changes, with secrets masked.
    support: full
"""

    SETTINGS = r"""
options:
  profile:
    description:
      - V(auto) chooses from the DAG files, the cores and the database, and leaves alone what the site set on purpose.
        To measure the DAG files it runs them, as Airflow does.
      - V(low_cpu) is a fixed set of four values. V(none) sets only O(options).
    type: str
    choices: [auto, low_cpu, none]
    default: none
  options:
    description:
      - Values by C(section.key), by a key that only one section has, or in a mapping for each section.
        They win over the profile.
      - Each lands under the name that the release reads. An unknown name is refused.
    type: raw
  custom_options:
    description: Options of the site's own plugins, by C(section.key). Their names are not checked.
    type: raw
  cpu_budget:
    description: The percentage of all cores that V(auto) lets parsing use.
    type: float
    default: 5
  workload:
    description: A measurement for V(auto) to use in place of its own, as the ignore modules return it.
    type: dict
    suboptions:
      files:
        description: How many files Airflow parses.
        type: int
        required: true
      cpu_seconds:
        description: The CPU time of parsing each of them once.
        type: float
        required: true
"""

    IGNORE = r"""
options:
  patterns:
    description:
      - The lines of the managed block. Lines outside it stay as they are.
      - Text is written as it stands. A mapping with C(path), or with C(glob), C(regexp) or both, is written in the
        syntax that the install reads.
    type: list
    elements: raw
    default: []
  hidden_dags:
    description: The DAG ids, or paths in the DAG folder, that are meant to be hidden. C(*) and C(?) are wildcards.
    type: list
    elements: str
    default: []
  propose:
    description: Whether to parse every file and propose patterns for those that define no DAG.
    type: bool
    default: true
  apply_proposals:
    description: Whether to write the proposed patterns. Once written, each stays until its file defines a DAG.
    type: bool
    default: false
  syntax:
    description: The value that C([core] dag_ignore_file_syntax) is about to get. By default its present one.
    type: str
    choices: [regexp, glob]
  template:
    description: Jinja2 source for the inside of the block. It gets the lines as C(patterns) and C(files).
    type: str
"""

    MWAA = r"""
options:
  name:
    description: The name of the MWAA environment.
    type: str
    required: true
  aws_region:
    description: By default the one that boto3 finds.
    type: str
  aws_profile:
    description: A profile of the AWS configuration. By default boto3 finds the credentials.
    type: str
  aws_endpoint_url:
    description: One endpoint for both MWAA and S3, in place of AWS's.
    type: str
requirements:
  - boto3
notes:
  - O(airflow_python) names a local Airflow of the environment's release, which works on a copy of the bucket's DAGs.
  - Tested against mocks only, never against real AWS.
"""
