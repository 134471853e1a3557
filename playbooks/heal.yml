---
- name: Bring members back, as far as pgha_heal allows
  # With localhost, an inventory that has no members is an error and not a silent success.
  hosts: "{{ pgha_hosts | default('pgha') }},localhost"
  gather_facts: false
  strategy: linear
  run_once: true  # noqa: run-once[play]
  roles:
    - pgha.shard.heal
