---
- name: Run watch as a systemd service
  hosts: pgha_bastions
  gather_facts: false
  roles:
    - pgha.shard.bastion
