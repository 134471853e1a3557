---
- name: Run watch and heal under systemd
  hosts: pgha_bastions
  gather_facts: false
  roles:
    - pgha.shard.bastion
