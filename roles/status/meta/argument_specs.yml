---
argument_specs:
  main:
    short_description: Say whether each shard could fail over now
    options:
      pgha_report_file:
        type: path
        description: A file on the controller for the report, as JSON.
      pgha_metrics_file:
        type: path
        description: A file on the controller for Prometheus's textfile collector.
