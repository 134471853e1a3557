---
argument_specs:
  main:
    short_description: Take shards down with no failover
    options: {}
