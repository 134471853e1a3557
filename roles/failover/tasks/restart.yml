---
- name: Restart
  run_once: true
  block:
    - name: Restart the standbys with as much capacity as their primary had
      pgha.shard.member_start:
        name: "{{ item.name }}"
        system_id: "{{ item.system_id }}"
      loop: "{{ _pgha.errands | selectattr('system_id', 'defined') }}"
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

    - name: Pick up their shards
      pgha.shard.shard_finish:
        shards: "{{ _pgha.shards }}"
        timeout_seconds: "{{ pgha_timeout_seconds }}"
      delegate_to: "{{ pgha_control_host }}"
      become: false
      register: _pgha
