---
# pytest starts the servers, writes an inventory for them, and runs molecule: see tests/integration/retention.
prerun: false
ansible:
  env:
    ANSIBLE_COLLECTIONS_PATH: ${MOLECULE_PROJECT_DIRECTORY}/collections
    ANSIBLE_HOST_PATTERN_MISMATCH: error
    ANSIBLE_PIPELINING: "true"
  executor:
    args:
      ansible_playbook:
        - --inventory=${TOOLKIT_INVENTORY}
