---
galaxy_info:
  author: pgha.shard maintainers
  description: Bring members back by starting or rewinding them
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
