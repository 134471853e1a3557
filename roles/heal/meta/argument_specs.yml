---
# Written by make generated.
argument_specs:
  main:
    short_description: Bring members back, as far as pgha_heal allows
    description: The playbook C(pgha.shard.heal) runs it. C(docs/variables.md) has the inventory's variables.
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
      pgha_heal_clones:
        description: How many clones may run at once.
        type: int
        default: 2
