---
major_changes:
  - With ``pgha_take_over=patroni``, ``setup`` takes a running cluster over from Patroni, with no restart.
  - With ``pgha_health_port``, each member answers Patroni's HTTP health checks.
bugfixes:
  - A setting that the server's command line outranks is reported as waiting for a restart, and a restart by ``setup``
    that does not apply it fails.
