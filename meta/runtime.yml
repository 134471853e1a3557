---
requires_ansible: ">=2.16.0"
plugin_routing:
  action:
    member_clone:
      redirect: pgha.shard.on_host
    member_configure:
      redirect: pgha.shard.on_host
    member_demote:
      redirect: pgha.shard.on_host
    member_fence:
      redirect: pgha.shard.on_host
    member_info:
      redirect: pgha.shard.on_host
    member_initialise:
      redirect: pgha.shard.on_host
    member_rebuild:
      redirect: pgha.shard.on_host
    member_restart:
      redirect: pgha.shard.on_host
    member_rewind:
      redirect: pgha.shard.on_host
    member_start:
      redirect: pgha.shard.on_host
    primary_conninfo:
      redirect: pgha.shard.in_process
    promote:
      redirect: pgha.shard.in_process
    replication_slots:
      redirect: pgha.shard.in_process
    shard_claim:
      redirect: pgha.shard.in_process
    shard_elect:
      redirect: pgha.shard.in_process
    shard_enlist:
      redirect: pgha.shard.in_process
    shard_fence:
      redirect: pgha.shard.in_process
    shard_finish:
      redirect: pgha.shard.in_process
    shard_hand_over:
      redirect: pgha.shard.in_process
    shard_info:
      redirect: pgha.shard.in_process
    shard_notify:
      redirect: pgha.shard.in_process
    shard_prepare:
      redirect: pgha.shard.in_process
    shard_propose:
      redirect: pgha.shard.in_process
    shard_readmit:
      redirect: pgha.shard.in_process
    shard_recall:
      redirect: pgha.shard.in_process
    shard_settle:
      redirect: pgha.shard.in_process
    shard_triage:
      redirect: pgha.shard.in_process
    shard_watch:
      redirect: pgha.shard.in_process
    standby_list:
      redirect: pgha.shard.in_process
    wal_receiver_info:
      redirect: pgha.shard.in_process
