---
- name: Find the shards
  ansible.builtin.import_role:
    name: pgha.shard.scope
  vars:
    _pgha_host_work: true

- name: Start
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

    - name: Find the recorded primaries
      pgha.shard.start_plan:
        shards: "{{ _pgha.shards }}"
        examined: "{{ _pgha_examined.results }}"
      register: _pgha_plan

    - name: Start the members, the primary last
      pgha.shard.member_start:
        name: "{{ item.name }}"
        system_id: "{{ item.system_id }}"
        as_primary: "{{ item.as_primary }}"
      loop: "{{ _pgha_plan.errands }}"
      loop_control:
        label: "{{ item.name }}"
      delegate_to: "{{ item.name }}"
      failed_when: false
      register: _pgha_started

    - name: Note how the hosts fared
      pgha.shard.host_outcomes:
        shards: "{{ _pgha_plan.shards }}"
        loops:
          - "{{ _pgha_started.results }}"
      register: _pgha

- name: Start their guards
  ansible.builtin.import_role:
    name: pgha.shard.guard

- name: Wait for the shards to be whole
  pgha.shard.shard_start:
    shards: "{{ _pgha.shards }}"
    timeout_seconds: "{{ pgha_timeout_seconds }}"
  run_once: true
  delegate_to: "{{ pgha_control_host }}"
  become: false
  register: _pgha

- name: Report
  ansible.builtin.import_role:
    name: pgha.shard.report
  vars:
    _pgha_require: managed
