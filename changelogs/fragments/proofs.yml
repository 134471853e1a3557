---
release_summary: Small fixes.
bugfixes:
  - While a forced change had not settled, ``status`` gave a wrong reason why the shard could not fail over.
