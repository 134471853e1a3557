---
- name: Find the shards
  ansible.builtin.import_role:
    name: pgha.shard.scope
  vars:
    _pgha_host_work: true

- name: Choose the members
  pgha.shard.shard_triage:
    shards: "{{ _pgha.shards }}"
    method: clone
  run_once: true
  delegate_to: "{{ pgha_control_host }}"
  become: false
  register: _pgha

- name: Check
  run_once: true
  block:
    - name: Check their directories and disks
      pgha.shard.member_rebuild:
        name: "{{ item.name }}"
        system_id: "{{ item.system_id }}"
        primary: "{{ item.primary }}"
        source: "{{ item.source }}"
        discard: "{{ item.discard }}"
      loop: "{{ _pgha.errands }}"
      loop_control:
        label: "{{ item.name }}"
      delegate_to: "{{ item.name }}"
      failed_when: false
      register: _pgha_checked

    - name: Note how the hosts fared
      pgha.shard.host_outcomes:
        shards: "{{ _pgha.shards }}"
        loops:
          - "{{ _pgha_checked.results }}"
      register: _pgha

- name: Take them out of the rule
  pgha.shard.shard_recall:
    shards: "{{ _pgha.shards }}"
    method: clone
    timeout_seconds: "{{ pgha_timeout_seconds }}"
  run_once: true
  delegate_to: "{{ pgha_control_host }}"
  become: false
  register: _pgha

- name: Clone
  run_once: true
  block:
    - name: Set the old data aside, and clone
      pgha.shard.member_rebuild:
        name: "{{ item.name }}"
        system_id: "{{ item.system_id }}"
        ballot: "{{ item.ballot }}"
        primary: "{{ item.primary }}"
        source: "{{ item.source }}"
        discard: "{{ item.discard }}"
      loop: "{{ _pgha.errands }}"
      loop_control:
        label: "{{ item.name }}"
      delegate_to: "{{ item.name }}"
      failed_when: false
      register: _pgha_cloned

    - name: Wait for that to end
      pgha.shard.member_wait:
        name: "{{ item.name }}"
      loop: "{{ _pgha_cloned.results }}"
      loop_control:
        label: "{{ item.name }}"
      delegate_to: "{{ item.name }}"
      when: item.done is defined
      failed_when: false
      register: _pgha_waited

    - name: Configure them
      pgha.shard.member_configure:
        name: "{{ item.name }}"
        primary: "{{ item.primary }}"
        peers: "{{ item.peers }}"
        routers: "{{ item.routers }}"
      loop: "{{ _pgha.errands }}"
      loop_control:
        label: "{{ item.name }}"
      delegate_to: "{{ item.name }}"
      failed_when: false
      register: _pgha_reconfigured

    - name: Note how the hosts fared
      pgha.shard.host_outcomes:
        shards: "{{ _pgha.shards }}"
        loops:
          - "{{ _pgha_cloned.results }}"
          - "{{ _pgha_waited.results }}"
          - "{{ _pgha_reconfigured.results }}"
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
