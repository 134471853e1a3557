---
- name: Run switchover
  ansible.builtin.import_playbook: pgha.shard.switchover
