---
- name: Find the shards
  ansible.builtin.import_role:
    name: pgha.shard.scope

- name: Record the pause
  pgha.shard.shard_pause:
    shards: "{{ _pgha.shards }}"
    state: paused
    reason: "{{ pgha_pause_reason }}"
    seconds: "{{ pgha_pause_seconds | default(omit) }}"
  run_once: true
  delegate_to: "{{ pgha_control_host }}"
  become: false
  register: _pgha

- name: Report
  ansible.builtin.import_role:
    name: pgha.shard.report
  vars:
    _pgha_require: done
