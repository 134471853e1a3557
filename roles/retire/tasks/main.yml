---
- name: Find the shards
  ansible.builtin.import_role:
    name: pgha.shard.scope

- name: Take them out of the rule
  pgha.shard.shard_retire:
    shards: "{{ _pgha.shards }}"
    state: out
    timeout_seconds: "{{ pgha_timeout_seconds }}"
  run_once: true
  delegate_to: "{{ pgha_control_host }}"
  become: false
  register: _pgha

# A host that is dead neither holds the run up for long nor fails it.
- name: Shut them down
  run_once: true
  block:
    - name: Stop their servers and guards
      pgha.shard.member_retire:
        name: "{{ item.name }}"
        record: "{{ item.record }}"
      loop: "{{ _pgha.errands }}"
      loop_control:
        label: "{{ item.name }}"
      delegate_to: "{{ item.name }}"
      vars:
        ansible_ssh_timeout: 5
      failed_when: false
      register: _pgha_retired

    - name: Note how the hosts fared
      pgha.shard.host_outcomes:
        shards: "{{ _pgha.shards }}"
        loops:
          - "{{ _pgha_retired.results }}"
        essential: false
      register: _pgha

- name: Take them off the roster
  pgha.shard.shard_retire:
    shards: "{{ _pgha.shards }}"
    state: forgotten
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
