---
- name: See that check mode left the expired run
  ansible.builtin.import_playbook: verify.yml
  vars:
    expired: 1
