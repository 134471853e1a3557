---
argument_specs:
  main:
    short_description: Restart shards member by member, with one switchover
    options:
      pgha_restart_tasks:
        description: A task file to run on each member while it is down. It gets the member's name as C(pgha_member).
        type: path
      pgha_restart_older_than:
        description: Leave out members that have been up for fewer seconds.
        type: float
        default: 0
      pgha_allow_stall:
        description: The shards whose only acker may be restarted.
        type: list
        elements: str
