---
major_changes:
  - With ``pgha_take_over=patroni``, ``setup`` takes a running cluster over from Patroni, with no restart.
  - With ``pgha_health_port``, each member answers Patroni's HTTP health checks.
bugfixes:
  - A restart by ``setup`` fails if the server's command line has kept a setting from being applied.
