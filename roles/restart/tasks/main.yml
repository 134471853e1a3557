---
- name: Find the shards
  ansible.builtin.import_role:
    name: pgha.shard.scope
  vars:
    _pgha_host_work: true

- name: Check that the task file is there
  ansible.builtin.assert:
    that: pgha_restart_tasks is abs and pgha_restart_tasks is file
    fail_msg: pgha_restart_tasks must be the absolute path of a file on the controller.
    quiet: true
  when: pgha_restart_tasks is defined
  run_once: true

- name: List the standbys
  pgha.shard.restart_order:
    shards: "{{ _pgha.shards }}"
    of: standbys
    older_than: "{{ pgha_restart_older_than }}"
  run_once: true
  delegate_to: "{{ pgha_control_host }}"
  become: false
  register: _pgha

- name: Restart each standby
  ansible.builtin.include_tasks: turn.yml
  loop: "{{ _pgha.errands | map(attribute='name') }}"
  loop_control:
    loop_var: pgha_member
  run_once: true

- name: Switch over
  ansible.builtin.import_role:
    name: pgha.shard.switchover
    tasks_from: hand_over

- name: List the old primaries
  pgha.shard.restart_order:
    shards: "{{ _pgha.shards }}"
    of: old_primaries
  run_once: true
  delegate_to: "{{ pgha_control_host }}"
  become: false
  register: _pgha

- name: Restart each old primary
  ansible.builtin.include_tasks: turn.yml
  loop: "{{ _pgha.errands | map(attribute='name') }}"
  loop_control:
    loop_var: pgha_member
  run_once: true

- name: Report
  ansible.builtin.import_role:
    name: pgha.shard.report
  vars:
    _pgha_require: managed
