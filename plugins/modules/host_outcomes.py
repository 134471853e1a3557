#!/usr/bin/python
# Copyright: pgha.shard maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: host_outcomes
short_description: Charge failed host work to its shard
version_added: 0.1.0
description:
  - Loops over hosts go on after a failure, so that one shard never stops another. This notes the failures for the
    report.
options:
  loops:
    description: The results that each loop registered, in order.
    type: list
    elements: list
    required: true
  then:
    description: The errands that are to follow.
    type: list
    elements: dict
    default: []
  essential:
    description: Whether a failure fails the run, or is only mentioned.
    type: bool
    default: true
extends_documentation_fragment:
  - pgha.shard.common
  - pgha.shard.common.shards
author:
  - pgha.shard maintainers (!UNKNOWN)
"""

EXAMPLES = r"""
- name: Collect the failures
  pgha.shard.host_outcomes:
    shards: "{{ previous.shards }}"
    loops: ["{{ configured.results }}", "{{ cloned.results }}"]
  run_once: true
  register: previous
"""

RETURN = r"""
shards:
  description: The shards, to pass on to the next step.
  returned: success
  type: list
  elements: dict
errands:
  description: Those of O(then) whose shards have had no failure.
  returned: success
  type: list
  elements: dict
"""
