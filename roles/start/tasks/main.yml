---
- name: Read the inventory
  pgha.shard.scope:
    playbook: start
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

- name: Choose the standbys to start
  pgha.shard.shard_mode:
    state: starting
  run_once: true
  delegate_to: "{{ _pgha_run.control_host }}"
  become: false
  register: _pgha_step

- name: Start the standbys
  pgha.shard.member_server:
    name: "{{ item }}"
    state: started
  loop: "{{ query('pgha.shard.due', 'standbys') }}"
  run_once: "{{ _pgha_step.idle.standbys }}"
  delegate_to: "{{ item }}"
  ignore_errors: true

- name: Choose the primaries to start
  pgha.shard.shard_mode:
    state: reviving
  run_once: true
  delegate_to: "{{ _pgha_run.control_host }}"
  become: false
  register: _pgha_step

- name: Start the rest
  delegate_to: "{{ item }}"
  ignore_errors: true
  block:
    - name: Start the primaries
      pgha.shard.member_server:
        name: "{{ item }}"
        state: started
      loop: "{{ query('pgha.shard.due', 'primary') }}"
      run_once: "{{ _pgha_step.idle.primary }}"

    - name: Start the guards and health checks
      pgha.shard.member_guard:
        name: "{{ item }}"
        state: started
      loop: "{{ query('pgha.shard.due', 'guards') }}"
      run_once: "{{ _pgha_step.idle.guards }}"

- name: Wait for the shards to be whole
  pgha.shard.shard_mode:
    state: started
  run_once: true
  delegate_to: "{{ _pgha_run.control_host }}"
  become: false

- name: Report
  ansible.builtin.import_role:
    name: pgha.shard._common
    tasks_from: report
