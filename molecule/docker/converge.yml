---
- name: Build the shard
  ansible.builtin.import_playbook: pgha.shard.setup
