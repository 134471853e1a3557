---
- name: Run start
  ansible.builtin.import_playbook: pgha.shard.start
