---
galaxy_info:
  author: pgha.shard maintainers
  description: End a pause
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
