---
galaxy_info:
  author: pgha.shard maintainers
  description: Build, adopt or extend shards
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
