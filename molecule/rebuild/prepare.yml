---
- name: Build the shard
  ansible.builtin.import_playbook: ../failover/converge.yml

- name: Lose its primary
  ansible.builtin.import_playbook: ../failover/side_effect.yml
