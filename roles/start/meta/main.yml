---
galaxy_info:
  author: pgha.shard maintainers
  description: Bring stopped shards up with the same primaries
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
