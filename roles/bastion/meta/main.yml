---
galaxy_info:
  author: pgha.shard maintainers
  description: Run watch and heal under systemd
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
