---
# Written by make generated.
argument_specs:
  main:
    short_description: Build, adopt or extend shards
    description: The playbook C(pgha.shard.setup) runs it. C(docs/variables.md) has the inventory's variables.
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
      pgha_take_over:
        description: The tool to take the shards over from.
        type: str
        choices:
          - patroni
      pgha_allow_restart:
        description: Whether serving members may be restarted.
        type: bool
        default: false
      pgha_allow_stall:
        description: The shards whose only acker may be restarted.
        type: list
        elements: str
      pgha_allow_old_passwords:
        description: The shards that may get a password that they had before.
        type: list
        elements: str
