---
- name: Find the shards
  ansible.builtin.import_role:
    name: pgha.shard.scope
  vars:
    _pgha_host_work: true

- name: Check
  run_once: true
  block:
    - name: Examine the hosts
      pgha.shard.member_info:
        name: "{{ item.name }}"
      loop: "{{ _pgha.errands }}"
      loop_control:
        label: "{{ item.name }}"
      delegate_to: "{{ item.name }}"
      failed_when: false
      register: _pgha_examined

    - name: Decide whether they can be handed back
      pgha.shard.unmanage_plan:
        shards: "{{ _pgha.shards }}"
        examined: "{{ _pgha_examined.results }}"
      register: _pgha_plan

    - name: Check the name of the plain role
      pgha.shard.member_unmanage:
        name: "{{ item.name }}"
        stage: check
        plain_user: "{{ pgha_plain_user }}"
      loop: "{{ _pgha_plan.everyone }}"
      loop_control:
        label: "{{ item.name }}"
      delegate_to: "{{ item.name }}"
      failed_when: false
      register: _pgha_stage

    - name: Note how the hosts fared
      pgha.shard.host_outcomes:
        shards: "{{ _pgha_plan.shards }}"
        loops:
          - "{{ _pgha_stage.results }}"
      register: _pgha

- name: Stop all passes, and drop the copies of logical slots
  pgha.shard.shard_unmanage:
    shards: "{{ _pgha.shards }}"
  run_once: true
  delegate_to: "{{ pgha_control_host }}"
  become: false
  register: _pgha

- name: Pin the routers to the primary
  ansible.builtin.import_role:
    name: pgha.shard.router

- name: Remove the guards
  ansible.builtin.import_role:
    name: pgha.shard.guard
  vars:
    _pgha_guards: unneeded_guards

- name: Hand back
  run_once: true
  block:
    - name: Go on with the shards that are well
      pgha.shard.host_outcomes:
        shards: "{{ _pgha.shards }}"
        loops: []
        then: "{{ _pgha_plan.everyone }}"
      register: _pgha

    - name: Let a plain replication login in
      pgha.shard.member_unmanage:
        name: "{{ item.name }}"
        stage: admit
        plain_user: "{{ pgha_plain_user }}"
      loop: "{{ _pgha.errands }}"
      loop_control:
        label: "{{ item.name }}"
      delegate_to: "{{ item.name }}"
      failed_when: false
      register: _pgha_stage

    - name: Note how the hosts fared
      pgha.shard.host_outcomes:
        shards: "{{ _pgha.shards }}"
        loops:
          - "{{ _pgha_stage.results }}"
        then: "{{ _pgha_plan.standbys }}"
      register: _pgha

    - name: Have the standbys use it, one at a time
      pgha.shard.member_unmanage:
        name: "{{ item.name }}"
        stage: repoint
        plain_user: "{{ pgha_plain_user }}"
      loop: "{{ _pgha.errands }}"
      loop_control:
        label: "{{ item.name }}"
      delegate_to: "{{ item.name }}"
      failed_when: false
      register: _pgha_stage

    - name: Note how the hosts fared
      pgha.shard.host_outcomes:
        shards: "{{ _pgha.shards }}"
        loops:
          - "{{ _pgha_stage.results }}"
        then: "{{ _pgha_plan.standbys }}"
      register: _pgha

    - name: Clear the standbys
      pgha.shard.member_unmanage:
        name: "{{ item.name }}"
        stage: finish
        plain_user: "{{ pgha_plain_user }}"
      loop: "{{ _pgha.errands }}"
      loop_control:
        label: "{{ item.name }}"
      delegate_to: "{{ item.name }}"
      failed_when: false
      register: _pgha_stage

    - name: Note how the hosts fared
      pgha.shard.host_outcomes:
        shards: "{{ _pgha.shards }}"
        loops:
          - "{{ _pgha_stage.results }}"
        then: "{{ _pgha_plan.primaries }}"
      register: _pgha

    - name: Clear the primaries
      pgha.shard.member_unmanage:
        name: "{{ item.name }}"
        stage: finish
        plain_user: "{{ pgha_plain_user }}"
      loop: "{{ _pgha.errands }}"
      loop_control:
        label: "{{ item.name }}"
      delegate_to: "{{ item.name }}"
      failed_when: false
      register: _pgha_stage

    - name: Note how the hosts fared
      pgha.shard.host_outcomes:
        shards: "{{ _pgha.shards }}"
        loops:
          - "{{ _pgha_stage.results }}"
      register: _pgha

- name: Report
  ansible.builtin.import_role:
    name: pgha.shard.report
  vars:
    _pgha_require: done
