---
galaxy_info:
  author: pgha.shard maintainers
  description: Bring members back, as far as pgha_heal allows
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
