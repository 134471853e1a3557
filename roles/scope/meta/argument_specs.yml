---
argument_specs:
  main:
    short_description: Find the shards that a run covers
    options:
      pgha_hosts:
        type: str
        default: pgha
        description: The host pattern of the members.
      pgha_control_host:
        type: str
        default: localhost
        description: The host that runs the SQL steps.
      pgha_report_file:
        type: path
        description: A file on the controller for the report, as JSON.
      pgha_candidate:
        type: list
        elements: str
        description: The members to promote, at most one in each shard.
      pgha_accept_data_loss:
        type: list
        elements: str
        description: The shards that may go on without proof that nothing is lost.
      pgha_allow_degraded:
        type: list
        elements: str
        description: The shards that may commit with too few replicas.
      pgha_timeout_seconds:
        type: float
        default: 120
        description: For how long a shard that is not ready is picked up again.
