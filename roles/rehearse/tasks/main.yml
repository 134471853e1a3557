---
- name: Read the inventory
  pgha.shard.scope:
    playbook: rehearse
  run_once: true
  register: _pgha_run

- name: Examine the shards
  pgha.shard.shard_management:
    state: rehearsable
  run_once: true
  delegate_to: "{{ _pgha_run.control_host }}"
  become: false
  register: _pgha_step

- name: Check what a failover, a rewind and a reboot would need of each host
  pgha.shard.member_info:
    name: "{{ item }}"
    state: rehearsed
  loop: "{{ query('pgha.shard.due', 'members') }}"
  run_once: "{{ _pgha_step.idle.members }}"
  delegate_to: "{{ item }}"
  ignore_errors: true

- name: Freeze and thaw each replica, one of a shard at a time
  pgha.shard.shard_management:
    state: rehearsed
  run_once: true
  delegate_to: "{{ _pgha_run.control_host }}"
  become: false

- name: Report
  ansible.builtin.import_role:
    name: pgha.shard._common
    tasks_from: report
