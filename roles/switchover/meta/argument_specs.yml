---
argument_specs:
  main:
    short_description: Change the primary on purpose
    options:
      pgha_candidate:
        type: list
        elements: str
        description: The members to promote, at most one in each shard.
      pgha_switchover_seconds:
        type: float
        default: 20
        description: The deadline of each stage of a switchover.
      pgha_give_up_slots:
        type: list
        elements: str
        description: The logical slots that a change of primary may lose.
