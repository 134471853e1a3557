#!/usr/bin/python
# Copyright: pgha.shard maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: setup_plan
short_description: Decide what setup does on each host
version_added: 0.1.0
description:
  - Refuses a shard that cannot be built or adopted safely, before anything changes.
options:
  examined:
    description: The results of M(pgha.shard.member_info), looped over the hosts that M(pgha.shard.scope) returned.
    type: list
    elements: dict
    default: []
extends_documentation_fragment:
  - pgha.shard.common
  - pgha.shard.common.shards
author:
  - pgha.shard maintainers (!UNKNOWN)
"""

EXAMPLES = r"""
- name: Plan
  pgha.shard.setup_plan:
    shards: "{{ previous.shards }}"
    examined: "{{ examined.results }}"
  run_once: true
  register: plan
"""

RETURN = r"""
shards:
  description: The shards, to pass on to the next step.
  returned: success
  type: list
  elements: dict
stage:
  description: The arguments of M(pgha.shard.member_password) for each member that has another password.
  returned: success
  type: list
  elements: dict
initialise:
  description: The arguments of M(pgha.shard.member_initialise) for the primary of each new shard.
  returned: success
  type: list
  elements: dict
configure:
  description: The arguments of M(pgha.shard.member_configure) for each running member, primaries first.
  returned: success
  type: list
  elements: dict
clone:
  description: The arguments of M(pgha.shard.member_clone) for each new replica.
  returned: success
  type: list
  elements: dict
restart:
  description: The arguments of M(pgha.shard.member_restart) for the standbys, the primary, and the standbys again.
  returned: success
  type: list
  elements: dict
"""
