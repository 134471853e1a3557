---
galaxy_info:
  author: pgha.shard maintainers
  description: Change the primary on purpose
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
