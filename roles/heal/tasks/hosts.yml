---
- name: Examine the hosts
  pgha.shard.member_info:
    name: "{{ item }}"
    state: ailing
  loop: "{{ query('pgha.shard.due', 'members') }}"
  run_once: false
  delegate_to: "{{ item }}"
  ignore_errors: true

- name: Choose the standbys and witnesses to start
  pgha.shard.shard_healing:
    state: starting
  run_once: true
  delegate_to: "{{ _pgha_run.control_host }}"
  become: false
  register: _pgha_step

- name: Start those that have crashed
  pgha.shard.member_server:
    name: "{{ item }}"
    state: started
  loop: "{{ query('pgha.shard.due', 'standbys') }}"
  run_once: "{{ _pgha_step.idle.standbys }}"
  delegate_to: "{{ item }}"
  ignore_errors: true

- name: Fence the members in teardown on disk
  ansible.builtin.include_role:
    name: pgha.shard._common
    tasks_from: fence
  when: not _pgha_step.idle.teardown
  run_once: true

- name: Choose the primaries to start
  pgha.shard.shard_healing:
    state: reviving
  run_once: true
  delegate_to: "{{ _pgha_run.control_host }}"
  become: false
  register: _pgha_step

- name: Start the primaries that no failover would replace
  pgha.shard.member_server:
    name: "{{ item }}"
    state: started
  loop: "{{ query('pgha.shard.due', 'primary') }}"
  run_once: "{{ _pgha_step.idle.primary }}"
  delegate_to: "{{ item }}"
  ignore_errors: true

- name: Take out those that need a rewind
  pgha.shard.shard_healing:
    state: rewinding
  run_once: true
  delegate_to: "{{ _pgha_run.control_host }}"
  become: false
  register: _pgha_step

- name: Save the evidence, and rewind
  pgha.shard.member_data:
    name: "{{ item }}"
    state: rewound
  loop: "{{ query('pgha.shard.due', 'teardown') }}"
  run_once: "{{ _pgha_step.idle.teardown }}"
  delegate_to: "{{ item }}"
  ignore_errors: true

- name: Find those that need a clone
  pgha.shard.shard_healing:
    state: triaged
  run_once: true
  delegate_to: "{{ _pgha_run.control_host }}"
  become: false

- name: Take out as many as may be cloned at once
  pgha.shard.shard_healing:
    state: cloning
  run_once: true
  delegate_to: "{{ _pgha_run.control_host }}"
  become: false
  register: _pgha_step

- name: Set the old data aside, and clone
  pgha.shard.member_data:
    name: "{{ item }}"
    state: rebuilt
  loop: "{{ query('pgha.shard.due', 'teardown') }}"
  run_once: "{{ _pgha_step.idle.teardown }}"
  delegate_to: "{{ item }}"
  ignore_errors: true

- name: Start the guards and health checks
  pgha.shard.member_guard:
    name: "{{ item }}"
    state: started
  loop: "{{ query('pgha.shard.due', 'guards') }}"
  run_once: "{{ _pgha_step.idle.guards }}"
  delegate_to: "{{ item }}"
  ignore_errors: true

- name: Admit the members
  pgha.shard.shard_healing:
    state: admitted
  run_once: true
  delegate_to: "{{ _pgha_run.control_host }}"
  become: false
