---
argument_specs:
  main:
    short_description: Fail over dead primaries as soon as they die
    options:
      pgha_watch_seconds:
        type: float
        default: 3600
        description: For how long to watch.
