---
argument_specs:
  main:
    short_description: Bring members back by a fresh clone
    options:
      pgha_rebuild_members:
        type: list
        elements: str
        description: The members to rebuild even if they are healthy.
      pgha_rebuild_from:
        type: list
        elements: str
        description: The replicas to clone from, at most one in each shard.
      pgha_discard_data:
        type: list
        elements: str
        description: The members whose old data is deleted.
      pgha_accept_data_loss:
        type: list
        elements: str
        description: The shards that may go on without proof that nothing is lost.
      pgha_allow_degraded:
        type: list
        elements: str
        description: The shards that may commit with too few replicas.
      pgha_declare_primary:
        description: The members that were restored, and that their shards are to be rebuilt from.
        type: list
        elements: str
