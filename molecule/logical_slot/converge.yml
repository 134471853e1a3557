---
- name: Copy the slot to the replica, which is not promotable
  ansible.builtin.import_playbook: pgha.shard.setup
  vars:
    pgha_allow_restart: true
