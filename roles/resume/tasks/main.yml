---
- name: Find the shards
  ansible.builtin.import_role:
    name: pgha.shard.scope

- name: End the pause
  pgha.shard.shard_pause:
    shards: "{{ _pgha.shards }}"
    state: resumed
  run_once: true
  delegate_to: "{{ pgha_control_host }}"
  become: false
  register: _pgha

- name: Report
  ansible.builtin.import_role:
    name: pgha.shard.report
  vars:
    _pgha_require: done
