---
- name: Run rejoin
  ansible.builtin.import_playbook: pgha.shard.rejoin
