---
- name: Find the replicas that may have been promoted by hand
  pgha.shard.shard_teardown:
    state: stopped
  run_once: true
  delegate_to: "{{ _pgha_run.control_host }}"
  become: false
  register: _pgha_step

- name: Examine their hosts
  pgha.shard.member_info:
    name: "{{ item }}"
    state: examined
  loop: "{{ query('pgha.shard.due', 'members') }}"
  run_once: "{{ _pgha_step.idle.members }}"
  delegate_to: "{{ item }}"
  ignore_errors: true
