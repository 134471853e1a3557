---
# Written by make generated.
argument_specs:
  main:
    short_description: Fail over dead primaries, and tend the other shards
    description: The playbook C(pgha.shard.failover) runs it. C(docs/variables.md) has the inventory's variables.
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
      pgha_candidate:
        description: The members to promote. At most one in each shard.
        type: list
        elements: str
      pgha_declare_primary:
        description: The members that are the truth. What they lack is given up. At most one in each shard.
        type: list
        elements: str
      pgha_accept_data_loss:
        description: The shards that may go on without proof that nothing is lost.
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
      pgha_release_slots:
        description: The logical slots, unverified or ahead, whose consumers you vouch for.
        type: list
        elements: str
      pgha_backup_taken:
        description: The shards that have a base backup from after their archive's gap.
        type: list
        elements: str
