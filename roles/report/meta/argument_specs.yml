---
argument_specs:
  main:
    short_description: Report on the shards, and fail the run if one falls short
    options: {}
