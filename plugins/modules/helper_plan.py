#!/usr/bin/python
# Copyright: pgha.shard maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: helper_plan
short_description: Say which hosts need work on a guard or a router
version_added: 0.1.0
description:
  - It connects to nothing. Guards are seen to on the members that the run has worked on, and routers for every shard
    that has a record.
options:
  routers:
    description: Every router in the inventory. Each is rid of the shards that it no longer serves.
    type: list
    elements: str
    default: []
extends_documentation_fragment:
  - pgha.shard.common
  - pgha.shard.common.shards
author:
  - pgha.shard maintainers (!UNKNOWN)
"""

EXAMPLES = r"""
- name: Plan
  pgha.shard.helper_plan:
    shards: "{{ previous.shards }}"
    routers: "{{ groups.pgha_routers }}"
  run_once: true
  register: plan
"""

RETURN = r"""
guards:
  description: The arguments of M(pgha.shard.member_guard) for each member.
  returned: success
  type: list
  elements: dict
unneeded_guards:
  description: The same, for each member whose guard is to go.
  returned: success
  type: list
  elements: dict
routers:
  description: The arguments of M(pgha.shard.router_configure) for each router.
  returned: success
  type: list
  elements: dict
"""
