---
pgha_plain_user: streaming_replica
