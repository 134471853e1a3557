---
namespace: pgha
name: shard
version: 0.5.5
readme: README.md
description: Fails over PostgreSQL shards without losing a commit, and without etcd
authors:
  - pgha.shard maintainers
license:
  - GPL-3.0-or-later
tags:
  - database
  - postgresql
  - failover
dependencies: {}
repository: ""  # make package fills it in.
build_ignore:
  - .*
  - "*.tar.gz"
  - Makefile
  - molecule
  - pyproject.toml
  - requirements-*.txt
  - tests
