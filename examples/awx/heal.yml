---
- name: Run heal
  ansible.builtin.import_playbook: pgha.shard.heal
