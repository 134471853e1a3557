---
argument_specs:
  main:
    short_description: Configure and start the routers of the shards in scope
    options: {}
