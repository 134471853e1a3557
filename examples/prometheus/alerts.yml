---
groups:
  - name: pgha
    rules:
      - alert: PghaCannotFailOver
        expr: pgha_shard_can_fail_over == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Shard {{ $labels.shard }} could not fail over now. Run status for the reason.

      - alert: PghaSlotNotReady
        expr: pgha_slot_ready == 0 or pgha_slot_served == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Logical slot {{ $labels.slot }} of shard {{ $labels.shard }} has no ready copy somewhere, or is not served.

      - alert: PghaCannotAuthenticate
        expr: pgha_member_denied == 1
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: Member {{ $labels.member }} turns this controller away, so its runs cannot protect {{ $labels.shard }}.

      - alert: PghaNobodyIsWatching
        expr: max by (shard) (pgha_shard_watchers) == 0
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: No watch is connected to shard {{ $labels.shard }}.

      - alert: PghaStatusIsStale
        expr: >-
          time() - max by (shard) (pgha_shard_checked_timestamp_seconds) > 600
          or absent(pgha_shard_checked_timestamp_seconds)
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: Status has stopped writing its metrics, so the other alerts are blind.
