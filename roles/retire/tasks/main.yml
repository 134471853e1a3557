---
- name: Read the inventory
  pgha.shard.scope:
    playbook: retire
  run_once: true
  register: _pgha_run

- name: Look for a member that was promoted by hand
  ansible.builtin.import_role:
    name: pgha.shard._common
    tasks_from: examine_stopped

- name: Take the members out of the rule
  pgha.shard.shard_teardown:
    state: retiring
  run_once: true
  delegate_to: "{{ _pgha_run.control_host }}"
  become: false
  register: _pgha_step

- name: Stop their servers and guards
  pgha.shard.member_server:
    name: "{{ item }}"
    state: retired
  loop: "{{ query('pgha.shard.due', 'teardown') }}"
  run_once: "{{ _pgha_step.idle.teardown }}"
  delegate_to: "{{ item }}"
  ignore_errors: true

- name: Take them off the roster
  pgha.shard.shard_teardown:
    state: retired
  run_once: true
  delegate_to: "{{ _pgha_run.control_host }}"
  become: false

- name: Report
  ansible.builtin.import_role:
    name: pgha.shard._common
    tasks_from: report
