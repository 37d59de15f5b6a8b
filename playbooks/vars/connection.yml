---
# Without it, becoming Airflow's user needs setfacl on the host, and a task's arguments are written to its disk.
ansible_pipelining: "{{ hostvars[inventory_hostname].ansible_pipelining | default(true) }}"
