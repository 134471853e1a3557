---
pgha_allow_restart: false
