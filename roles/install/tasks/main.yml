---
- name: Install the packages
  pgha.shard.host_packages:
    name: "{{ inventory_hostname }}"
