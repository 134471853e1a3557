---
- name: Find the shards
  ansible.builtin.import_role:
    name: pgha.shard.scope
  vars:
    _pgha_host_work: true

# A host that fails is charged to its shard afterwards, so that it stops no other.
- name: Work on the hosts
  run_once: true
  block:
    - name: Examine the hosts
      pgha.shard.member_info:
        name: "{{ item.name }}"
      loop: "{{ _pgha.errands }}"
      loop_control:
        label: "{{ item.name }}"
      delegate_to: "{{ item.name }}"
      failed_when: false
      register: _pgha_examined

    - name: Decide what each host needs
      pgha.shard.setup_plan:
        shards: "{{ _pgha.shards }}"
        examined: "{{ _pgha_examined.results }}"
      register: _pgha_plan

    - name: Stage a new replication password
      pgha.shard.member_password:
        name: "{{ item.name }}"
      loop: "{{ _pgha_plan.stage }}"
      loop_control:
        label: "{{ item.name }}"
      delegate_to: "{{ item.name }}"
      failed_when: false
      register: _pgha_staged

    - name: Create the primaries of new shards
      pgha.shard.member_initialise:
        name: "{{ item.name }}"
        synchronous: "{{ item.synchronous }}"
      loop: "{{ _pgha_plan.initialise }}"
      loop_control:
        label: "{{ item.name }}"
      delegate_to: "{{ item.name }}"
      failed_when: false
      register: _pgha_initialised

    - name: Configure the running members
      pgha.shard.member_configure:
        name: "{{ item.name }}"
        primary: "{{ item.primary | default(omit) }}"
        peers: "{{ item.peers }}"
        routers: "{{ item.routers }}"
        allow_old_passwords: "{{ item.allow_old_passwords }}"
      loop: "{{ _pgha_plan.configure }}"
      loop_control:
        label: "{{ item.name }}"
      delegate_to: "{{ item.name }}"
      failed_when: false
      register: _pgha_configured

    - name: Clone the new replicas
      pgha.shard.member_clone:
        name: "{{ item.name }}"
        primary: "{{ item.primary }}"
      loop: "{{ _pgha_plan.clone }}"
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
      loop: "{{ _pgha_plan.clone }}"
      loop_control:
        label: "{{ item.name }}"
      delegate_to: "{{ item.name }}"
      failed_when: false
      register: _pgha_reconfigured

    - name: Restart where a setting waits for it
      pgha.shard.member_restart:
        name: "{{ item.name }}"
        peers: "{{ item.peers }}"
      loop: "{{ _pgha_plan.restart }}"
      loop_control:
        label: "{{ item.name }}"
      delegate_to: "{{ item.name }}"
      when: pgha_allow_restart | bool
      failed_when: false
      register: _pgha_restarted

    - name: Note how the hosts fared
      pgha.shard.host_outcomes:
        shards: "{{ _pgha_plan.shards }}"
        loops:
          - "{{ _pgha_staged.results }}"
          - "{{ _pgha_initialised.results }}"
          - "{{ _pgha_configured.results }}"
          - "{{ _pgha_cloned.results }}"
          - "{{ _pgha_waited.results }}"
          - "{{ _pgha_reconfigured.results }}"
          - "{{ _pgha_restarted.results }}"
      register: _pgha

- name: Start the guards, before the record counts on them
  ansible.builtin.import_role:
    name: pgha.shard.guard

- name: Take the shards under management
  run_once: true
  delegate_to: "{{ pgha_control_host }}"
  become: false
  block:
    - name: Adopt, and admit the members
      pgha.shard.shard_enlist:
        shards: "{{ _pgha.shards }}"
        timeout_seconds: "{{ pgha_timeout_seconds }}"
      register: _pgha

    - name: Find the standbys that need copies of logical slots
      pgha.shard.logical_slot_sync:
        shards: "{{ _pgha.shards }}"
        seed: "{{ pgha_allow_restart }}"
      register: _pgha

- name: Seed
  run_once: true
  block:
    - name: Copy the slots, restarting one standby at a time
      pgha.shard.member_seed:
        name: "{{ item.name }}"
        primary: "{{ item.primary }}"
        slots: "{{ item.slots }}"
        peers: "{{ item.peers }}"
      loop: "{{ _pgha.errands }}"
      loop_control:
        label: "{{ item.name }}"
      delegate_to: "{{ item.name }}"
      failed_when: false
      register: _pgha_seeded

    - name: Note how the hosts fared
      pgha.shard.host_outcomes:
        shards: "{{ _pgha.shards }}"
        loops:
          - "{{ _pgha_seeded.results }}"
      register: _pgha

- name: Wait for the copies to be ready
  pgha.shard.logical_slot_sync:
    shards: "{{ _pgha.shards }}"
    wait: true
  run_once: true
  delegate_to: "{{ pgha_control_host }}"
  become: false
  register: _pgha

- name: Remove the guards that the record no longer counts on
  ansible.builtin.import_role:
    name: pgha.shard.guard
  vars:
    _pgha_guards: unneeded_guards

- name: Route clients
  ansible.builtin.import_role:
    name: pgha.shard.router

- name: Wait for the guards and routers
  pgha.shard.helper_wait:
    shards: "{{ _pgha.shards }}"
  run_once: true
  delegate_to: "{{ pgha_control_host }}"
  become: false
  register: _pgha

- name: Report
  ansible.builtin.import_role:
    name: pgha.shard.report
  vars:
    _pgha_require: managed
