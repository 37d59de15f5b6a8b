---
# `-e scheduler_tuning_services=a,b` gives text, not a list.
__scheduler_tuning_services: "{{ ([scheduler_tuning_services] | flatten | join(',')).split(',') | map('trim') | select | list }}"
