---
galaxy_info:
  author: pgha.shard maintainers
  description: Say whether each shard could fail over now
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
