---
- name: Run status
  ansible.builtin.import_playbook: pgha.shard.status
