---
- name: Run pause
  ansible.builtin.import_playbook: pgha.shard.pause
