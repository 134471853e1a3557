#!/usr/bin/python
# Copyright: pgha.shard maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: scope
short_description: Read and check the shards in the inventory
version_added: 0.1.0
description:
  - Reads each member's C(pgha_) variables, prints which shards the run covers, and connects to nothing.
  - A shard whose variables are wrong is left out of the later steps, and fails the run at its end.
options:
  members:
    description: Every member in the inventory.
    type: list
    elements: str
    required: true
  selected:
    description: The hosts that the limit left. Each selects its whole shard.
    type: list
    elements: str
    required: true
  routers:
    description: Every router in the inventory.
    type: list
    elements: str
    default: []
  host_work:
    description: Also require the variables that work on the hosts needs.
    type: bool
    default: false
  candidate:
    description: The members to promote, at most one in each shard.
    type: list
    elements: str
    default: []
  accept_data_loss:
    description: The shards that may go on without proof that nothing is lost.
    type: list
    elements: str
    default: []
  allow_degraded:
    description: The shards that may commit with too few replicas.
    type: list
    elements: str
    default: []
  rebuild_members:
    description: The members to rebuild even if they are healthy.
    type: list
    elements: str
    default: []
  rebuild_from:
    description: The replicas to clone from, at most one in each shard.
    type: list
    elements: str
    default: []
  discard_data:
    description: The members whose old data a rebuild deletes.
    type: list
    elements: str
    default: []
  allow_stall:
    description: The shards whose only acker may be restarted.
    type: list
    elements: str
    default: []
  give_up_slots:
    description: The logical slots that a change of primary may lose.
    type: list
    elements: str
    default: []
  release_slots:
    description: The logical slots whose held consumers are let in.
    type: list
    elements: str
    default: []
  retire_members:
    description: The members to take out for good. They need not be in the inventory any more.
    type: list
    elements: str
    default: []
  declare_primary:
    description: The members that were restored, and that their shards are to be rebuilt from.
    type: list
    elements: str
    default: []
  allow_old_passwords:
    description: The shards that may be given a password that they had before.
    type: list
    elements: str
    default: []
  backup_taken:
    description: The shards that have a base backup from after the gap in their archive.
    type: list
    elements: str
    default: []
  must_be_aimed:
    description: Fail unless a candidate is named, or the limit selects only part of a shard.
    type: bool
    default: false
  report_file:
    description: A file on the controller for the report, as JSON.
    type: path
extends_documentation_fragment:
  - pgha.shard.common
author:
  - pgha.shard maintainers (!UNKNOWN)
"""

EXAMPLES = r"""
- name: Read the inventory
  pgha.shard.scope:
    members: "{{ groups.pgha }}"
    selected: "{{ ansible_play_hosts_all }}"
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
  description: The name of each member in scope.
  returned: success
  type: list
  elements: dict
"""
