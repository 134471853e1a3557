---
galaxy_info:
  author: pgha.shard maintainers
  description: Find the shards that a run covers
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
