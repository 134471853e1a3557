---
release_summary: Small fixes.
bugfixes:
  - While a forced change had not settled, ``status`` gave a wrong reason why the shard could not fail over.
  - A pass could fence a member that was promoted by hand although the recorded primary committed nothing, if that primary still
    waited for more replicas than its record asked for, or if the promotion came while the pass admitted a replica.
