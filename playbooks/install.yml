---
- name: Install the packages of members and routers
  hosts: "{{ [pgha_hosts | default('pgha'), groups.pgha_routers | default([])] | flatten }}"
  gather_facts: false
  roles:
    - pgha.shard.install
