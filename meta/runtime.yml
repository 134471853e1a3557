---
requires_ansible: ">=2.16.0"
plugin_routing:
  modules:
    logical_slot_sync:
      action_plugin: pgha.shard.on_shards
    member_config:
      action_plugin: pgha.shard.on_host
    member_data:
      action_plugin: pgha.shard.on_host
    member_guard:
      action_plugin: pgha.shard.on_host
    member_info:
      action_plugin: pgha.shard.on_host
    member_server:
      action_plugin: pgha.shard.on_host
    primary_conninfo:
      action_plugin: pgha.shard.on_shards
    promote:
      action_plugin: pgha.shard.on_shards
    replication_slots:
      action_plugin: pgha.shard.on_shards
    shard_healing:
      action_plugin: pgha.shard.on_shards
    shard_info:
      action_plugin: pgha.shard.on_shards
    shard_management:
      action_plugin: pgha.shard.on_shards
    shard_mode:
      action_plugin: pgha.shard.on_shards
    shard_passes:
      action_plugin: pgha.shard.on_shards
    shard_record:
      action_plugin: pgha.shard.on_shards
    shard_restart:
      action_plugin: pgha.shard.on_shards
    shard_switchover:
      action_plugin: pgha.shard.on_shards
    shard_teardown:
      action_plugin: pgha.shard.on_shards
    wal_archive:
      action_plugin: pgha.shard.on_shards
    wal_receiver_info:
      action_plugin: pgha.shard.on_shards
