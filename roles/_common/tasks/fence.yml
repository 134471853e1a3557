---
- name: Fence the members in teardown that do not answer
  pgha.shard.member_server:
    name: "{{ item }}"
    state: fenced
  loop: "{{ query('pgha.shard.due', 'teardown', for_all=true) }}"
  run_once: false
  delegate_to: "{{ item }}"
  ignore_errors: true

- name: Verify the logical slots by what the old primary has
  pgha.shard.shard_passes:
    state: verified
  run_once: true
  delegate_to: "{{ _pgha_run.control_host }}"
  become: false
