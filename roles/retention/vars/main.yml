---
__retention_me: "{{ __retention_start.duties[inventory_hostname] }}"
# Installs that share a disk must not mix their archives.
__retention_archive_dir: >-
  {{ retention_archive_dir ~ ('' if __retention_me.install == 'default' else '/' ~ __retention_me.install)
     if retention_archive_dir else '' }}
