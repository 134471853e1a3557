---
- name: Run setup
  ansible.builtin.import_playbook: pgha.shard.setup
