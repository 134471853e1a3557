---
pgha_restart_older_than: 0
