---
argument_specs:
  main:
    short_description: Show the state of each install
    description: Has no variables of its own. It follows those of the retention and scheduler_tuning roles.
    options: {}
