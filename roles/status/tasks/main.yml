---
- name: Find the shards
  ansible.builtin.import_role:
    name: pgha.shard.scope

- name: Look
  run_once: true
  delegate_to: "{{ pgha_control_host }}"
  become: false
  block:
    - name: Examine the shards
      pgha.shard.shard_info:
        shards: "{{ _pgha.shards }}"
      register: _pgha

- name: Report
  ansible.builtin.import_role:
    name: pgha.shard.report
  vars:
    _pgha_require: healthy
    _pgha_metrics_file: "{{ pgha_metrics_file | default('') }}"
