---
galaxy_info:
  author: pgha.shard maintainers
  description: Report on the shards, and fail the run if one falls short
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
