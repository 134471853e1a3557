---
- name: Find the shards
  ansible.builtin.import_role:
    name: pgha.shard.scope

- name: Record that the shards are stopped
  pgha.shard.shard_stop:
    shards: "{{ _pgha.shards }}"
  run_once: true
  delegate_to: "{{ pgha_control_host }}"
  become: false
  register: _pgha

- name: Stop
  run_once: true
  block:
    - name: Stop the members, the primary first
      pgha.shard.member_stop:
        name: "{{ item.name }}"
        system_id: "{{ item.system_id }}"
        whole_shard: true
      loop: "{{ _pgha.errands }}"
      loop_control:
        label: "{{ item.name }}"
      delegate_to: "{{ item.name }}"
      failed_when: false
      register: _pgha_stopped

    - name: Note how the hosts fared
      pgha.shard.host_outcomes:
        shards: "{{ _pgha.shards }}"
        loops:
          - "{{ _pgha_stopped.results }}"
      register: _pgha

- name: Report
  ansible.builtin.import_role:
    name: pgha.shard.report
  vars:
    _pgha_require: done
