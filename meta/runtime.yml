---
requires_ansible: ">=2.16.0"
plugin_routing:
  modules:
    helper_wait:
      action_plugin: pgha.shard.in_process
    logical_slot_handover:
      action_plugin: pgha.shard.in_process
    logical_slot_sync:
      action_plugin: pgha.shard.in_process
    member_clone:
      action_plugin: pgha.shard.on_host
    member_configure:
      action_plugin: pgha.shard.on_host
    member_demote:
      action_plugin: pgha.shard.on_host
    member_fence:
      action_plugin: pgha.shard.on_host
    member_guard:
      action_plugin: pgha.shard.on_host
    member_info:
      action_plugin: pgha.shard.on_host
    member_initialise:
      action_plugin: pgha.shard.on_host
    member_password:
      action_plugin: pgha.shard.on_host
    member_rebuild:
      action_plugin: pgha.shard.on_host
    member_restart:
      action_plugin: pgha.shard.on_host
    member_retire:
      action_plugin: pgha.shard.on_host
    member_rewind:
      action_plugin: pgha.shard.on_host
    member_seed:
      action_plugin: pgha.shard.on_host
    member_start:
      action_plugin: pgha.shard.on_host
    member_stop:
      action_plugin: pgha.shard.on_host
    member_unmanage:
      action_plugin: pgha.shard.on_host
    primary_conninfo:
      action_plugin: pgha.shard.in_process
    promote:
      action_plugin: pgha.shard.in_process
    replication_slots:
      action_plugin: pgha.shard.in_process
    restart_order:
      action_plugin: pgha.shard.in_process
    restart_turn:
      action_plugin: pgha.shard.in_process
    shard_claim:
      action_plugin: pgha.shard.in_process
    shard_elect:
      action_plugin: pgha.shard.in_process
    shard_enlist:
      action_plugin: pgha.shard.in_process
    shard_fence:
      action_plugin: pgha.shard.in_process
    shard_finish:
      action_plugin: pgha.shard.in_process
    shard_hand_over:
      action_plugin: pgha.shard.in_process
    shard_info:
      action_plugin: pgha.shard.in_process
    shard_notify:
      action_plugin: pgha.shard.in_process
    shard_pause:
      action_plugin: pgha.shard.in_process
    shard_prepare:
      action_plugin: pgha.shard.in_process
    shard_propose:
      action_plugin: pgha.shard.in_process
    shard_readmit:
      action_plugin: pgha.shard.in_process
    shard_recall:
      action_plugin: pgha.shard.in_process
    shard_retire:
      action_plugin: pgha.shard.in_process
    shard_settle:
      action_plugin: pgha.shard.in_process
    shard_start:
      action_plugin: pgha.shard.in_process
    shard_stop:
      action_plugin: pgha.shard.in_process
    shard_triage:
      action_plugin: pgha.shard.in_process
    shard_unmanage:
      action_plugin: pgha.shard.in_process
    shard_watch:
      action_plugin: pgha.shard.in_process
    standby_list:
      action_plugin: pgha.shard.in_process
    wal_archive:
      action_plugin: pgha.shard.in_process
    wal_receiver_info:
      action_plugin: pgha.shard.in_process
