---
- name: Run stop
  ansible.builtin.import_playbook: pgha.shard.stop
