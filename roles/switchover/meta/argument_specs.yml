---
# Written by make generated.
argument_specs:
  main:
    short_description: Change the primary on purpose
    description: The playbook C(pgha.shard.switchover) runs it. C(docs/variables.md) has the inventory's variables.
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
      pgha_switchover_seconds:
        description: The deadline of each stage. From 2 to 3600.
        type: float
        default: 20
      pgha_candidate:
        description: The members to promote. At most one in each shard.
        type: list
        elements: str
      pgha_allow_degraded:
        description: The shards that may commit with too few replicas.
        type: list
        elements: str
      pgha_give_up_slots:
        description: The logical slots that a change of primary may lose.
        type: list
        elements: str
