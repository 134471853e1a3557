---
argument_specs:
  main:
    short_description: Bring members back by starting or rewinding them
    options:
      pgha_allow_degraded:
        type: list
        elements: str
        description: The shards that may commit with too few replicas.
