---
- name: Read the inventory
  pgha.shard.scope:
    playbook: unmanage
  run_once: true
  register: _pgha_run

- name: Examine the hosts
  pgha.shard.member_info:
    name: "{{ item }}"
    state: examined
  loop: "{{ query('pgha.shard.due', 'members') }}"
  run_once: false
  delegate_to: "{{ item }}"
  ignore_errors: true

- name: Decide whether the shards can be handed back
  pgha.shard.shard_management:
    state: releasable
  run_once: true
  register: _pgha_step

- name: Check the name of the plain role
  pgha.shard.member_config:
    name: "{{ item }}"
    state: removable
  loop: "{{ query('pgha.shard.due', 'members') }}"
  run_once: "{{ _pgha_step.idle.members }}"
  delegate_to: "{{ item }}"
  ignore_errors: true

- name: Stop all passes, and drop the copies of logical slots
  pgha.shard.shard_management:
    state: released
  run_once: true
  delegate_to: "{{ _pgha_run.control_host }}"
  become: false
  register: _pgha_step

- name: Hand the members back
  delegate_to: "{{ item }}"
  ignore_errors: true
  block:
    - name: Pin the routers to the primary
      pgha.shard.router_services:
        name: "{{ item }}"
      loop: "{{ query('pgha.shard.due', 'routers') }}"
      run_once: "{{ _pgha_step.idle.routers }}"

    - name: Remove the guards and health checks
      pgha.shard.member_guard:
        name: "{{ item }}"
        state: absent
      loop: "{{ query('pgha.shard.due', 'unneeded_guards') }}"
      run_once: "{{ _pgha_step.idle.unneeded_guards }}"

    - name: Let a plain replication login in
      pgha.shard.member_config:
        name: "{{ item }}"
        state: plain_login
      loop: "{{ query('pgha.shard.due', 'members') }}"
      run_once: "{{ _pgha_step.idle.members }}"

    - name: Have the standbys use it, one of a shard at a time
      pgha.shard.member_config:
        name: "{{ item }}"
        state: plain_stream
      loop: "{{ query('pgha.shard.due', 'standbys_in_turn') }}"
      run_once: "{{ _pgha_step.idle.standbys_in_turn }}"

    - name: Clear the standbys
      pgha.shard.member_config:
        name: "{{ item }}"
        state: absent
      loop: "{{ query('pgha.shard.due', 'standbys') }}"
      run_once: "{{ _pgha_step.idle.standbys }}"

    - name: Clear the primaries
      pgha.shard.member_config:
        name: "{{ item }}"
        state: absent
      loop: "{{ query('pgha.shard.due', 'primary') }}"
      run_once: "{{ _pgha_step.idle.primary }}"

- name: Report
  ansible.builtin.import_role:
    name: pgha.shard._common
    tasks_from: report
