---
- name: Run failover
  ansible.builtin.import_playbook: pgha.shard.failover
