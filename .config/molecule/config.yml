---
# The lab makes the hosts, and names their inventory: see tests/scenarios/test_molecule.py.
prerun: false
ansible:
  executor:
    backend: ansible-playbook
    args:
      ansible_playbook:
        - --inventory=${LAB_INVENTORY}
verifier:
  name: testinfra
  options:
    ansible-inventory: ${LAB_INVENTORY}
    hosts: ansible://pgha
    c: /dev/null
    p: no:cacheprovider
