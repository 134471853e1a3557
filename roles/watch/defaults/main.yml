---
pgha_watch_seconds: 3600
