#!/usr/bin/python
# Copyright: pgha.shard maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: shard_claim
short_description: Raise this run's ballot on the members
version_added: 0.1.0
description:
  - Each member that is claimed rejects every change from a run with a lower ballot.
  - The shard drops out unless the claimed members are a quorum of each recorded rule.
extends_documentation_fragment:
  - pgha.shard.common
  - pgha.shard.common.shards
  - pgha.shard.common.sql
author:
  - pgha.shard maintainers (!UNKNOWN)
"""

EXAMPLES = r"""
- name: Claim
  pgha.shard.shard_claim:
    shards: "{{ previous.shards }}"
  delegate_to: localhost
  run_once: true
  register: previous
"""

RETURN = r"""
shards:
  description: The shards, to pass on to the next step.
  returned: success
  type: list
  elements: dict
"""

from ..module_utils._shard_module import Params, ShardModule
from ..module_utils._steps.ballot import claim
from ..module_utils._steps.context import Context
from ..module_utils._steps.passes import take


def step(ctx: Context, params: Params) -> None:
    take(claim, ctx)


MODULE = ShardModule(step, needs_work=True)


def main() -> None:
    MODULE.main()


if __name__ == "__main__":
    main()
