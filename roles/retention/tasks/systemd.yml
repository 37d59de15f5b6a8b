---
- name: Manage the units as root
  become: true
  become_user: root
  vars:
    ansible_become_user: root
    __retention_unit: "{{ retention_nightly_unit_dir }}/{{ __retention_job.name }}"
  block:
    - name: Look for the timer
      ansible.builtin.stat:
        path: "{{ __retention_unit }}.timer"
      register: __retention_timer

    - name: Write the units
      ansible.builtin.template:
        src: retention.{{ item }}.j2
        dest: "{{ __retention_unit }}.{{ item }}"
        mode: "0644"
      loop: [service, timer]
      register: __retention_units
      when: not retention_nightly_remove | bool

    # Given a time between its last run and now, a timer fires at once unless systemd has forgotten it. Disabling
    # does that, but also reads the new time, so it comes second.
    - name: Stop the timer, then disable it
      ansible.builtin.systemd_service:
        name: "{{ __retention_job.name }}.timer"
        state: stopped
        enabled: "{{ false if item == 'disable' else omit }}"
      loop: [stop, disable]
      when:
        - __retention_job.has_systemd and __retention_timer.stat.exists
        - retention_nightly_remove | bool or __retention_units is changed

    # An image that is being built has no running systemd to tell.
    - name: Start the timer
      ansible.builtin.systemd_service:
        name: "{{ __retention_job.name }}.timer"
        enabled: true
        state: started
        daemon_reload: "{{ __retention_units is changed }}"
      when:
        - __retention_job.has_systemd and not retention_nightly_remove | bool
        - __retention_timer.stat.exists or not ansible_check_mode

    - name: Remove the units
      ansible.builtin.file:
        path: "{{ __retention_unit }}.{{ item }}"
        state: absent
      loop: [timer, service]
      when: retention_nightly_remove | bool
