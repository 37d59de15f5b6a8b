---
- name: Apply retention
  ansible.builtin.import_playbook: cleanup.yml

- name: Apply tuning
  ansible.builtin.import_playbook: tune.yml
