---
- name: Find the shards
  ansible.builtin.import_role:
    name: pgha.shard.scope

- name: Pass after pass
  run_once: true
  delegate_to: "{{ pgha_control_host }}"
  become: false
  block:
    - name: Watch
      pgha.shard.shard_watch:
        shards: "{{ _pgha.shards }}"
        seconds: "{{ pgha_watch_seconds }}"
      register: _pgha

- name: Fence on disk
  ansible.builtin.import_role:
    name: pgha.shard.fence

- name: Report
  ansible.builtin.import_role:
    name: pgha.shard.report
  vars:
    _pgha_require: serving
