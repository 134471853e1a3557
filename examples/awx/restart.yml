---
- name: Run restart
  ansible.builtin.import_playbook: pgha.shard.restart
