---
airflowignore_patterns: []
airflowignore_hidden_dags: []
airflowignore_propose: true
airflowignore_apply_proposals: false
# If the settings are about to change the syntax, the file must be safe under the new one.
airflowignore_syntax: >-
  {{ scheduler_tuning_options['core.dag_ignore_file_syntax']
     | default(scheduler_tuning_options.dag_ignore_file_syntax)
     | default(scheduler_tuning_options.core.dag_ignore_file_syntax) | default('') }}
