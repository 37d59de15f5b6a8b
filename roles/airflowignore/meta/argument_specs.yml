---
argument_specs:
  main:
    short_description: Keep an .airflowignore that hides no DAG, on a host or on MWAA
    options:
      airflowignore_patterns:
        description: Lines as they stand, or mappings with C(path), or with C(glob), C(regexp) or both.
        type: list
        elements: raw
        default: []
      airflowignore_hidden_dags:
        description: The DAG ids, or paths in the DAG folder, that are meant to be hidden. Wildcards work.
        type: list
        elements: str
        default: []
      airflowignore_propose:
        description: Whether to parse every file and propose patterns for those that define no DAG.
        type: bool
        default: true
      airflowignore_apply_proposals:
        description: Whether to write the proposed patterns.
        type: bool
        default: false
      airflowignore_syntax:
        description: The syntax that the settings are about to name. By default taken from scheduler_tuning_options.
        type: str
        choices: [regexp, glob, ""]
