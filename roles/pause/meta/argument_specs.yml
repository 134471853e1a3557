---
argument_specs:
  main:
    short_description: Stop automatic failover
    options:
      pgha_pause_reason:
        description: Why, for whoever finds it paused.
        type: str
        required: true
      pgha_pause_seconds:
        description: After this long the pause ends by itself.
        type: float
