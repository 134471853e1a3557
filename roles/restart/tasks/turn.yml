---
- name: Do without the member
  pgha.shard.restart_turn:
    shards: "{{ _pgha.shards }}"
    member: "{{ pgha_member }}"
    state: begun
  run_once: true
  delegate_to: "{{ pgha_control_host }}"
  become: false
  register: _pgha

- name: Stop, work and start
  run_once: true
  block:
    - name: Stop it
      pgha.shard.member_stop:
        name: "{{ item.name }}"
        system_id: "{{ item.system_id }}"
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
        then: "{{ _pgha.errands }}"
      register: _pgha

    - name: Run your tasks
      block:
        - name: Include your tasks
          ansible.builtin.include_tasks:
            file: "{{ pgha_restart_tasks }}"
            apply:
              delegate_to: "{{ pgha_member }}"
              run_once: true
          when: pgha_restart_tasks is defined and _pgha.errands | length > 0
      rescue:
        - name: Leave it down, and the rest of its shard as it is
          pgha.shard.host_outcomes:
            shards: "{{ _pgha.shards }}"
            loops:
              - - item:
                    name: "{{ pgha_member }}"
                  msg: A task of pgha_restart_tasks failed, so it was left down. Mend that, and run restart again.
          register: _pgha

    - name: Start it
      pgha.shard.member_start:
        name: "{{ item.name }}"
        system_id: "{{ item.system_id }}"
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

- name: Start its guard
  ansible.builtin.import_role:
    name: pgha.shard.guard

- name: Count on it again
  pgha.shard.restart_turn:
    shards: "{{ _pgha.shards }}"
    member: "{{ pgha_member }}"
    state: ended
    timeout_seconds: "{{ pgha_timeout_seconds }}"
  run_once: true
  delegate_to: "{{ pgha_control_host }}"
  become: false
  register: _pgha
