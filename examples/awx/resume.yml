---
- name: Run resume
  ansible.builtin.import_playbook: pgha.shard.resume
