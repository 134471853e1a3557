---
- name: Run watch
  ansible.builtin.import_playbook: pgha.shard.watch
