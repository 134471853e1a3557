---
galaxy_info:
  author: pgha.shard maintainers
  description: Configure and start the routers of the shards in scope
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
