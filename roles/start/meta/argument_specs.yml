---
# Written by make generated.
argument_specs:
  main:
    short_description: Start stopped shards, with their recorded primaries
    description: The playbook C(pgha.shard.start) runs it. C(docs/variables.md) has the inventory's variables.
    options:
      pgha_hosts:
        description: The host pattern of the members.
        type: str
        default: pgha
      pgha_control_host:
        description: The host that runs the SQL steps and the hooks.
        type: str
        default: localhost
      pgha_report_file:
        description: A file on the controller for the report, also when the run fails.
        type: path
      pgha_timeout_seconds:
        description: For how long a shard that is not ready is picked up again.
        type: float
        default: 120
      pgha_declare_primary:
        description: The members that are the truth. What they lack is given up. At most one in each shard.
        type: list
        elements: str
