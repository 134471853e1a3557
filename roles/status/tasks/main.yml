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
  pgha.shard.shard_report:
    shards: "{{ _pgha.shards }}"
    require: healthy
    report_file: "{{ pgha_report_file | default(omit) }}"
  run_once: true
