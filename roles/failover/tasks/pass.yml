---
- name: One pass over all the shards that need it
  run_once: true
  delegate_to: "{{ _pgha_run.control_host }}"
  become: false
  block:
    - name: Claim the members
      pgha.shard.shard_record:
        state: claimed

    - name: Freeze the standbys
      pgha.shard.primary_conninfo:
        state: frozen

    - name: Decide on the primary and its ackers
      pgha.shard.shard_record:
        state: decided

    - name: Propose that to a quorum
      pgha.shard.shard_record:
        state: proposed

    - name: Put the new rule in force
      pgha.shard.shard_record:
        state: enforced

    - name: Create and advance the slots
      pgha.shard.replication_slots:

    - name: Prepare the logical slots for their consumers
      pgha.shard.logical_slot_sync:
        state: held

    - name: Promote the chosen standby
      pgha.shard.promote:

    - name: Repoint the standbys
      pgha.shard.primary_conninfo:
        state: following

    - name: Put back anything that setup gave and that is gone
      pgha.shard.shard_management:
        state: restored

    - name: Hand over the logical slots that are safe
      pgha.shard.logical_slot_sync:
        state: released

    - name: Settle the record
      pgha.shard.shard_record:
        state: settled

    - name: Fence the old primary if it answers
      pgha.shard.shard_teardown:
        state: fenced

    - name: Keep the copies of logical slots current
      pgha.shard.logical_slot_sync:
        state: synced

    - name: Archive the WAL that an old primary had not
      pgha.shard.wal_archive:
