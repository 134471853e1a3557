---
release_summary: Small fixes.
bugfixes:
  - While a forced change had not settled, ``status`` gave a wrong reason why the shard could not fail over.
  - A pass could fence a member that was promoted by hand although the recorded primary committed nothing, if that primary still
    waited for more replicas than its record asked for, or if the promotion came while the pass admitted a replica.
  - A WAL switch on a busy primary, as in a base backup or by ``archive_timeout``, could be taken for a start from an older copy.
    The replicas were then frozen, and commits waited until an operator declared a primary.
