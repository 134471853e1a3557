---
argument_specs:
  main:
    short_description: Fence on disk the members that failover or watch could not reach
    options: {}
