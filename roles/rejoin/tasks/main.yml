---
- name: Find the shards
  ansible.builtin.import_role:
    name: pgha.shard.scope
  vars:
    _pgha_host_work: true

- name: Choose the members
  pgha.shard.shard_triage:
    shards: "{{ _pgha.shards }}"
    method: rewind
  run_once: true
  delegate_to: "{{ pgha_control_host }}"
  become: false
  register: _pgha

- name: Start
  run_once: true
  block:
    - name: Start the stopped replicas
      pgha.shard.member_start:
        name: "{{ item.name }}"
        system_id: "{{ item.system_id }}"
        primary: "{{ item.primary }}"
        capacity: "{{ item.capacity }}"
      loop: "{{ _pgha.errands }}"
      loop_control:
        label: "{{ item.name }}"
      delegate_to: "{{ item.name }}"
      failed_when: false
      register: _pgha_started

    - name: Note how the hosts fared
      pgha.shard.host_outcomes:
        shards: "{{ _pgha.shards }}"
        loops:
          - "{{ _pgha_started.results }}"
      register: _pgha

- name: Take out those that need a rewind
  pgha.shard.shard_recall:
    shards: "{{ _pgha.shards }}"
    method: rewind
    timeout_seconds: "{{ pgha_timeout_seconds }}"
  run_once: true
  delegate_to: "{{ pgha_control_host }}"
  become: false
  register: _pgha

- name: Rewind
  run_once: true
  block:
    - name: Save the evidence, and rewind
      pgha.shard.member_rewind:
        name: "{{ item.name }}"
        system_id: "{{ item.system_id }}"
        ballot: "{{ item.ballot }}"
        primary: "{{ item.primary }}"
        timelines: "{{ item.timelines }}"
        instead: "{{ item.instead }}"
        capacity: "{{ item.capacity }}"
      loop: "{{ _pgha.errands }}"
      loop_control:
        label: "{{ item.name }}"
      delegate_to: "{{ item.name }}"
      failed_when: false
      register: _pgha_rewound

    - name: Wait for that to end
      pgha.shard.member_wait:
        name: "{{ item.name }}"
      loop: "{{ _pgha_rewound.results }}"
      loop_control:
        label: "{{ item.name }}"
      delegate_to: "{{ item.name }}"
      when: item.done is defined
      failed_when: false
      register: _pgha_waited

    - name: Note how the hosts fared
      pgha.shard.host_outcomes:
        shards: "{{ _pgha.shards }}"
        loops:
          - "{{ _pgha_rewound.results }}"
          - "{{ _pgha_waited.results }}"
      register: _pgha

- name: Start their guards
  ansible.builtin.import_role:
    name: pgha.shard.guard

- name: Admit them
  pgha.shard.shard_readmit:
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
