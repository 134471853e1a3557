---
galaxy_info:
  author: pgha.shard maintainers
  description: Start the guards of the members that a run has worked on
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
