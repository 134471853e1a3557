---
- name: Check and prepare, while writes go on
  pgha.shard.shard_prepare:
    shards: "{{ _pgha.shards }}"
    seconds: "{{ pgha_switchover_seconds }}"
  run_once: true
  delegate_to: "{{ pgha_control_host }}"
  become: false
  register: _pgha

- name: Stand by
  run_once: true
  block:
    - name: Have the primary's host stand by
      pgha.shard.member_demote:
        name: "{{ item.name }}"
        run: "{{ item.run }}"
        seconds: "{{ pgha_switchover_seconds }}"
      loop: "{{ _pgha.errands }}"
      loop_control:
        label: "{{ item.name }}"
      delegate_to: "{{ item.name }}"
      failed_when: false
      register: _pgha_standing_by

    - name: Note how the hosts fared
      pgha.shard.host_outcomes:
        shards: "{{ _pgha.shards }}"
        loops:
          - "{{ _pgha_standing_by.results }}"
      register: _pgha

- name: Demote, and hand over
  pgha.shard.shard_hand_over:
    shards: "{{ _pgha.shards }}"
    seconds: "{{ pgha_switchover_seconds }}"
  run_once: true
  delegate_to: "{{ pgha_control_host }}"
  become: false
  register: _pgha
