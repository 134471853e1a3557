---
# Written by make generated.
argument_specs:
  main:
    short_description: Install the packages of members and routers
    description: The playbook C(pgha.shard.install) runs it. C(docs/variables.md) has the inventory's variables.
    options:
      pgha_hosts:
        description: The host pattern of the members.
        type: str
        default: pgha
