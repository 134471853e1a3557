---
argument_specs:
  main:
    short_description: Build, adopt or extend shards
    options:
      pgha_allow_restart:
        type: bool
        default: false
        description: Restart serving members whose settings wait for it.
      pgha_allow_stall:
        type: list
        elements: str
        description: The shards whose only acker may be restarted.
      pgha_allow_old_passwords:
        type: list
        elements: str
        description: The shards that may be given a password that they had before.
