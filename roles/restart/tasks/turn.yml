---
- name: Do without the member
  pgha.shard.shard_restart:
    member: "{{ pgha_member }}"
    state: resting
  run_once: true
  delegate_to: "{{ _pgha_run.control_host }}"
  become: false

- name: Stop the member
  pgha.shard.member_server:
    name: "{{ item }}"
    state: stopped
  loop: "{{ query('pgha.shard.due', 'standbys', for_all=true) }}"
  run_once: false
  delegate_to: "{{ item }}"
  ignore_errors: true

- name: Run your tasks
  run_once: true
  block:
    - name: Include your tasks
      ansible.builtin.include_tasks:
        file: "{{ pgha_restart_tasks }}"
        apply:
          delegate_to: "{{ pgha_member }}"
          run_once: true
      when:
        - pgha_restart_tasks is defined
        - pgha_member in query('pgha.shard.due', 'standbys', for_all=true)
  rescue:
    - name: Leave the member down, and the rest of its shard as it is
      pgha.shard.shard_restart:
        member: "{{ pgha_member }}"
        state: abandoned

- name: Bring the member back
  run_once: false
  delegate_to: "{{ item }}"
  ignore_errors: true
  block:
    - name: Start the member
      pgha.shard.member_server:
        name: "{{ item }}"
        state: started
      loop: "{{ query('pgha.shard.due', 'standbys', for_all=true) }}"

    - name: Start its guard and health checks
      pgha.shard.member_guard:
        name: "{{ item }}"
        state: started
      loop: "{{ query('pgha.shard.due', 'guards', for_all=true) }}"

- name: Count on the member again
  pgha.shard.shard_restart:
    member: "{{ pgha_member }}"
    state: serving
  run_once: true
  delegate_to: "{{ _pgha_run.control_host }}"
  become: false
