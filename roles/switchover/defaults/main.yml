---
pgha_switchover_seconds: 20
