---
galaxy_info:
  author: pgha.shard maintainers
  description: Restart shards member by member, with one switchover
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
