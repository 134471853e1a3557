---
- name: Report
  pgha.shard.shard_report:
    shards: "{{ _pgha.shards }}"
    require: "{{ _pgha_require }}"
    report_file: "{{ pgha_report_file | default(omit) }}"
    metrics_file: "{{ _pgha_metrics_file | default('') }}"
  run_once: true
  register: _pgha_reported

- name: Fail if a shard falls short
  ansible.builtin.fail:
    msg: See above for {{ _pgha_reported.failing | join(', ') }}.
  when: _pgha_reported.failing | length > 0
  run_once: true
