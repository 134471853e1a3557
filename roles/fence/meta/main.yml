---
galaxy_info:
  author: pgha.shard maintainers
  description: Fence on disk the members that failover or watch could not reach
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
