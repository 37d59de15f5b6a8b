---
- name: Restart the services of {{ __scheduler_tuning_turn }}
  ansible.builtin.service:
    name: "{{ item }}"
    state: restarted
    use: "{{ scheduler_tuning_service_manager }}"
  loop: "{{ __scheduler_tuning_services }}"
  become: "{{ scheduler_tuning_restart_become }}"
  become_user: root
  vars:
    # An inventory's own value would win over the keyword.
    ansible_become_user: root
  any_errors_fatal: true
