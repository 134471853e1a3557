---
argument_specs:
  main:
    short_description: Fail over dead primaries, and tend the other shards
    options:
      pgha_candidate:
        type: list
        elements: str
        description: The members to promote, at most one in each shard.
      pgha_accept_data_loss:
        type: list
        elements: str
        description: The shards that may go on without proof that nothing is lost.
      pgha_allow_degraded:
        type: list
        elements: str
        description: The shards that may commit with too few replicas.
      pgha_give_up_slots:
        type: list
        elements: str
        description: The logical slots that a change of primary may lose.
      pgha_release_slots:
        type: list
        elements: str
        description: The logical slots whose held consumers are let in.
      pgha_declare_primary:
        type: list
        elements: str
        description: The members that are the truth, at most one in each shard. What they lack is given up.
      pgha_backup_taken:
        type: list
        elements: str
        description: The shards that have a base backup from after the gap in their archive.
