---
galaxy_info:
  author: pgha.shard maintainers
  description: Bring members back by a fresh clone
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
