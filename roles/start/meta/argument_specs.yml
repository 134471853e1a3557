---
argument_specs:
  main:
    short_description: Bring stopped shards up with the same primaries
    options: {}
