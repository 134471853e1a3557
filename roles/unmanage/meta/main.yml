---
galaxy_info:
  author: pgha.shard maintainers
  description: Hand shards back as plain streaming replication
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
