#!/usr/bin/python
# Copyright: pgha.shard maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: unmanage_plan
short_description: Decide whether shards can be handed back
version_added: 0.1.0
description:
  - It needs every member up, and no logical slot held or lost.
  - It connects to nothing.
options:
  examined:
    description: What the loop of M(pgha.shard.member_info) registered as its results.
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
  pgha.shard.unmanage_plan:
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
everyone:
  description: The name of each member, the primary last.
  returned: success
  type: list
  elements: dict
standbys:
  description: The name of each standby.
  returned: success
  type: list
  elements: dict
primaries:
  description: The name of each primary.
  returned: success
  type: list
  elements: dict
"""
