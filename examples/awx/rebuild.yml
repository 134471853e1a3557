---
- name: Run rebuild
  ansible.builtin.import_playbook: pgha.shard.rebuild
