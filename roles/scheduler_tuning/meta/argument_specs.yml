---
argument_specs:
  main:
    short_description: Tune Airflow's scheduler, on a host or on MWAA
    options:
      scheduler_tuning_profile:
        description: Chosen from the host, a fixed set of values, or only the given options.
        type: str
        choices: [auto, low_cpu, none]
        default: auto
      scheduler_tuning_options:
        description: Options to add or override, by C(section.key) or in a mapping for each section.
        type: dict
        default: {}
      scheduler_tuning_custom_options:
        description: Options of the site's own plugins, whose names are not checked.
        type: dict
        default: {}
      scheduler_tuning_cpu_budget:
        description: The percentage of all cores that auto lets parsing use.
        type: float
        default: 5
      scheduler_tuning_env_file:
        description: An environment file to write to instead of airflow.cfg.
        type: path
      scheduler_tuning_services:
        description: The services to restart after a change.
        type: list
        elements: str
        default: []
      scheduler_tuning_service_manager:
        description: The C(use) option of ansible.builtin.service.
        type: str
        default: auto
      scheduler_tuning_restart_become:
        description: Whether to become root for the restart.
        type: bool
        default: true
      scheduler_tuning_mwaa_wait_timeout:
        description: Seconds to wait for a busy MWAA environment, and again for the update.
        type: int
        default: 3600
      scheduler_tuning_mwaa_poll_interval:
        description: Seconds between looks at the MWAA environment.
        type: float
        default: 30
