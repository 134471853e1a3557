---
- name: Find the shards
  ansible.builtin.import_role:
    name: pgha.shard.scope
  vars:
    _pgha_must_be_aimed: true

- name: Switch over
  ansible.builtin.import_tasks: hand_over.yml

- name: Report
  ansible.builtin.import_role:
    name: pgha.shard.report
  vars:
    _pgha_require: managed
