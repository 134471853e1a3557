---
galaxy_info:
  author: pgha.shard maintainers
  description: Install the packages of members and routers
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
