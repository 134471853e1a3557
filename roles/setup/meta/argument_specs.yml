---
argument_specs:
  main:
    short_description: Build, adopt or extend shards
    options:
      pgha_allow_restart:
        type: bool
        default: false
        description: Restart serving members whose settings wait for it.
