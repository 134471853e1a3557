---
- name: Find the shards
  ansible.builtin.import_role:
    name: pgha.shard.scope

- name: One pass over all shards
  run_once: true
  delegate_to: "{{ pgha_control_host }}"
  become: false
  block:
    - name: Ask the replicas whether their primary is dead
      pgha.shard.wal_receiver_info:
        shards: "{{ _pgha.shards }}"
      register: _pgha

    - name: Claim the members
      pgha.shard.shard_claim:
        shards: "{{ _pgha.shards }}"
      register: _pgha

    - name: Freeze the standbys
      pgha.shard.primary_conninfo:
        shards: "{{ _pgha.shards }}"
        state: frozen
      register: _pgha

    - name: Decide on the primary and its ackers
      pgha.shard.shard_elect:
        shards: "{{ _pgha.shards }}"
      register: _pgha

    - name: Propose that to a quorum
      pgha.shard.shard_propose:
        shards: "{{ _pgha.shards }}"
      register: _pgha

    - name: Put the new rule in force
      pgha.shard.standby_list:
        shards: "{{ _pgha.shards }}"
      register: _pgha

    - name: Create and advance the slots
      pgha.shard.replication_slots:
        shards: "{{ _pgha.shards }}"
      register: _pgha

    - name: Hold the logical slots' names
      pgha.shard.logical_slot_handover:
        shards: "{{ _pgha.shards }}"
        state: held
      register: _pgha

    - name: Promote
      pgha.shard.promote:
        shards: "{{ _pgha.shards }}"
      register: _pgha

    - name: Hand over the logical slots that are safe
      pgha.shard.logical_slot_handover:
        shards: "{{ _pgha.shards }}"
        state: released
      register: _pgha

    - name: Repoint the standbys
      pgha.shard.primary_conninfo:
        shards: "{{ _pgha.shards }}"
        state: following
      register: _pgha

    - name: Settle
      pgha.shard.shard_settle:
        shards: "{{ _pgha.shards }}"
      register: _pgha

    - name: Run the hooks
      pgha.shard.shard_notify:
        shards: "{{ _pgha.shards }}"
      register: _pgha

    - name: Fence the old primary if it answers
      pgha.shard.shard_fence:
        shards: "{{ _pgha.shards }}"
      register: _pgha

    - name: Keep the copies of logical slots current
      pgha.shard.logical_slot_sync:
        shards: "{{ _pgha.shards }}"
      register: _pgha

    - name: Archive the WAL that an old primary had not
      pgha.shard.wal_archive:
        shards: "{{ _pgha.shards }}"
      register: _pgha

    - name: Pick up the shards that were not ready
      pgha.shard.shard_finish:
        shards: "{{ _pgha.shards }}"
        timeout_seconds: "{{ pgha_timeout_seconds }}"
      register: _pgha

- name: Restart the standbys that lack capacity, and try again
  ansible.builtin.include_tasks: restart.yml
  when: _pgha.errands | selectattr('system_id', 'defined') | list | length > 0
  run_once: true

- name: Fence on disk
  ansible.builtin.import_role:
    name: pgha.shard.fence

- name: Report
  ansible.builtin.import_role:
    name: pgha.shard.report
  vars:
    _pgha_require: serving
