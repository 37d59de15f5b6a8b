---
# Without it, becoming Airflow's user needs setfacl on the host, and a task's arguments are written to its disk.
ansible_pipelining: "{{ hostvars[inventory_hostname].ansible_pipelining | default(true) }}"
# Not the become_user keyword, which would lose to an inventory's ansible_become_user.
ansible_become_user: "{{ airflow_user | default(hostvars[inventory_hostname].ansible_become_user | default('root')) }}"
