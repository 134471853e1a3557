---
galaxy_info:
  author: pgha.shard maintainers
  description: Take members out for good
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
