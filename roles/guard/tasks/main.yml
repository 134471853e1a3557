---
- name: Guard
  run_once: true
  block:
    - name: Find the guards
      pgha.shard.helper_plan:
        shards: "{{ _pgha.shards }}"
      register: _pgha_helpers

    - name: Start or remove the guards
      pgha.shard.member_guard:
        name: "{{ item.name }}"
        state: "{{ item.state }}"
        peers: "{{ item.peers }}"
      loop: "{{ _pgha_helpers[_pgha_guards | default('guards')] }}"
      loop_control:
        label: "{{ item.name }}"
      delegate_to: "{{ item.name }}"
      failed_when: false
      register: _pgha_guarded

    - name: Note how the hosts fared
      pgha.shard.host_outcomes:
        shards: "{{ _pgha.shards }}"
        loops:
          - "{{ _pgha_guarded.results }}"
      register: _pgha
