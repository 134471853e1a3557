---
- name: Read the inventory
  pgha.shard.scope:
    playbook: rebuild
  run_once: true
  register: _pgha_run

- name: Look for a member that was promoted by hand
  ansible.builtin.import_role:
    name: pgha.shard._common
    tasks_from: examine_stopped

- name: Choose the members
  pgha.shard.shard_teardown:
    state: ailing
  run_once: true
  delegate_to: "{{ _pgha_run.control_host }}"
  become: false
  register: _pgha_step

- name: Check their directories and disks
  pgha.shard.member_data:
    name: "{{ item }}"
    state: rebuilt
  loop: "{{ query('pgha.shard.due', 'standbys') }}"
  run_once: "{{ _pgha_step.idle.standbys }}"
  delegate_to: "{{ item }}"
  ignore_errors: true

- name: Read the old primary's WAL, if a logical slot is unverified
  ansible.builtin.include_role:
    name: pgha.shard._common
    tasks_from: fence
  when: not _pgha_step.idle.teardown
  run_once: true

- name: Take them out of the rule
  pgha.shard.shard_teardown:
    state: repairing
  run_once: true
  delegate_to: "{{ _pgha_run.control_host }}"
  become: false
  register: _pgha_step

- name: Bring them back
  delegate_to: "{{ item }}"
  ignore_errors: true
  block:
    - name: Set the old data aside, and clone
      pgha.shard.member_data:
        name: "{{ item }}"
        state: rebuilt
      loop: "{{ query('pgha.shard.due', 'teardown') }}"
      run_once: "{{ _pgha_step.idle.teardown }}"

    - name: Start the guards and health checks
      pgha.shard.member_guard:
        name: "{{ item }}"
        state: started
      loop: "{{ query('pgha.shard.due', 'guards') }}"
      run_once: "{{ _pgha_step.idle.guards }}"

- name: Admit the members
  pgha.shard.shard_teardown:
    state: admitted
  run_once: true
  delegate_to: "{{ _pgha_run.control_host }}"
  become: false

- name: Report
  ansible.builtin.import_role:
    name: pgha.shard._common
    tasks_from: report
