---
- name: Run retire
  ansible.builtin.import_playbook: pgha.shard.retire
