---
argument_specs:
  main:
    short_description: Hand shards back as plain streaming replication
    options:
      pgha_plain_user:
        description: The replication role that is created for the standbys.
        type: str
        default: streaming_replica
