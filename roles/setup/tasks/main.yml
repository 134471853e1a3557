---
- name: Read the inventory
  pgha.shard.scope:
    playbook: setup
  run_once: true
  register: _pgha_run

- name: Examine the hosts
  pgha.shard.member_info:
    name: "{{ item }}"
    state: examined
  loop: "{{ query('pgha.shard.due', 'members') }}"
  run_once: false
  delegate_to: "{{ item }}"
  ignore_errors: true

- name: Decide what each host needs
  pgha.shard.shard_management:
    state: planned
  run_once: true
  register: _pgha_step

- name: Remove the guards that run under a member's old name
  pgha.shard.member_guard:
    name: "{{ item }}"
    state: absent
  loop: "{{ query('pgha.shard.due', 'renamed') }}"
  run_once: "{{ _pgha_step.idle.renamed }}"
  delegate_to: "{{ item }}"
  ignore_errors: true

- name: Record the members' new names
  pgha.shard.shard_management:
    state: renamed
  run_once: true
  delegate_to: "{{ _pgha_run.control_host }}"
  become: false
  register: _pgha_step

- name: Build the members
  delegate_to: "{{ item }}"
  ignore_errors: true
  block:
    - name: Pause Patroni
      pgha.shard.member_server:
        name: "{{ item }}"
        state: patroni_paused
      loop: "{{ query('pgha.shard.due', 'patroni') }}"
      run_once: "{{ _pgha_step.idle.patroni }}"

    - name: Stage a new replication password
      pgha.shard.member_config:
        name: "{{ item }}"
        state: staged
      loop: "{{ query('pgha.shard.due', 'stale_passwords') }}"
      run_once: "{{ _pgha_step.idle.stale_passwords }}"

    - name: Create the primaries of new shards
      pgha.shard.member_data:
        name: "{{ item }}"
        state: initialised
      loop: "{{ query('pgha.shard.due', 'new_primary') }}"
      run_once: "{{ _pgha_step.idle.new_primary }}"

    - name: Configure the primaries
      pgha.shard.member_config:
        name: "{{ item }}"
        state: present
      loop: "{{ query('pgha.shard.due', 'primary') }}"
      run_once: "{{ _pgha_step.idle.primary }}"

    - name: Create the witnesses that are empty
      pgha.shard.member_data:
        name: "{{ item }}"
        state: initialised
      loop: "{{ query('pgha.shard.due', 'witnesses') }}"
      run_once: "{{ _pgha_step.idle.witnesses }}"

    - name: Configure the witnesses
      pgha.shard.member_config:
        name: "{{ item }}"
        state: present
      loop: "{{ query('pgha.shard.due', 'witnesses') }}"
      run_once: "{{ _pgha_step.idle.witnesses }}"

    - name: Configure the running standbys
      pgha.shard.member_config:
        name: "{{ item }}"
        state: present
      loop: "{{ query('pgha.shard.due', 'standbys') }}"
      run_once: "{{ _pgha_step.idle.standbys }}"

    - name: Clone the new replicas
      pgha.shard.member_data:
        name: "{{ item }}"
        state: cloned
      loop: "{{ query('pgha.shard.due', 'new_replicas') }}"
      run_once: "{{ _pgha_step.idle.new_replicas }}"

    - name: Configure the clones
      pgha.shard.member_config:
        name: "{{ item }}"
        state: present
      loop: "{{ query('pgha.shard.due', 'new_replicas') }}"
      run_once: "{{ _pgha_step.idle.new_replicas }}"

    # Before the record counts on them.
    - name: Start the guards and health checks
      pgha.shard.member_guard:
        name: "{{ item }}"
        state: started
      loop: "{{ query('pgha.shard.due', 'guards') }}"
      run_once: "{{ _pgha_step.idle.guards }}"

    # After the health checks, which wait for its port.
    - name: Stop Patroni, and leave the servers running
      pgha.shard.member_server:
        name: "{{ item }}"
        state: taken_over
      loop: "{{ query('pgha.shard.due', 'patroni') }}"
      run_once: "{{ _pgha_step.idle.patroni }}"

    - name: Restart where a setting waits for it, one member of a shard at a time
      pgha.shard.member_server:
        name: "{{ item }}"
        state: restarted
      loop: "{{ query('pgha.shard.due', 'members_in_turn') }}"
      run_once: "{{ _pgha_step.idle.members_in_turn }}"

- name: Adopt the shards, and admit the members
  pgha.shard.shard_management:
    state: managed
  run_once: true
  delegate_to: "{{ _pgha_run.control_host }}"
  become: false
  register: _pgha_step

- name: See to the slots, guards and routers
  delegate_to: "{{ item }}"
  ignore_errors: true
  block:
    - name: Copy the logical slots, restarting one standby of a shard at a time
      pgha.shard.member_data:
        name: "{{ item }}"
        state: seeded
      loop: "{{ query('pgha.shard.due', 'standbys_in_turn') }}"
      run_once: "{{ _pgha_step.idle.standbys_in_turn }}"

    - name: Remove the guards and health checks that are not wanted
      pgha.shard.member_guard:
        name: "{{ item }}"
        state: absent
      loop: "{{ query('pgha.shard.due', 'unneeded_guards') }}"
      run_once: "{{ _pgha_step.idle.unneeded_guards }}"

    - name: Configure the routers
      pgha.shard.router_services:
        name: "{{ item }}"
      loop: "{{ query('pgha.shard.due', 'routers') }}"
      run_once: "{{ _pgha_step.idle.routers }}"

- name: Wait until those are seen to work
  pgha.shard.shard_management:
    state: confirmed
  run_once: true
  delegate_to: "{{ _pgha_run.control_host }}"
  become: false
  register: _pgha_step

- name: Check what a failover, a rewind and a reboot would need of each host
  pgha.shard.member_info:
    name: "{{ item }}"
    state: rehearsed
  loop: "{{ query('pgha.shard.due', 'members') }}"
  run_once: "{{ _pgha_step.idle.members }}"
  delegate_to: "{{ item }}"
  ignore_errors: true

- name: Report
  ansible.builtin.import_role:
    name: pgha.shard._common
    tasks_from: report
