---
- name: Rebuild whoever needs it
  ansible.builtin.import_playbook: pgha.shard.rebuild
