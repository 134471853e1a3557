---
galaxy_info:
  author: pgha.shard maintainers
  description: Fail over dead primaries as soon as they die
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
