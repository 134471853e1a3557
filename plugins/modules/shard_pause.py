#!/usr/bin/python
# Copyright: pgha.shard maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: shard_pause
short_description: Pause or resume automatic failover
version_added: 0.1.0
description:
  - It is recorded on the members, so every controller obeys it. It needs a quorum, and no primary.
options:
  state:
    description: What the failover should be.
    type: str
    choices: [paused, resumed]
    required: true
  reason:
    description: Why, for whoever finds it paused. Any database user can read it.
    type: str
  seconds:
    description: After this long it ends by itself.
    type: float
extends_documentation_fragment:
  - pgha.shard.common
  - pgha.shard.common.shards
  - pgha.shard.common.sql
author:
  - pgha.shard maintainers (!UNKNOWN)
"""

EXAMPLES = r"""
- name: Pause for an hour
  pgha.shard.shard_pause:
    shards: "{{ previous.shards }}"
    state: paused
    reason: Moving racks
    seconds: 3600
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

from ..module_utils._decisions.verdict import Verdict
from ..module_utils._shard_module import Params, ShardModule
from ..module_utils._steps.amend import pause, resume
from ..module_utils._steps.context import Context
from ..module_utils._steps.state import Stop


def step(ctx: Context, params: Params) -> None:
    reason, seconds = " ".join((params["reason"] or "").split()), params["seconds"]
    if params["state"] == "resumed":
        resume(ctx)
    elif not 0 < len(reason) <= 200 or (seconds is not None and not 0 < seconds < 1e9):
        raise Stop(
            Verdict.INVALID, "pgha_pause_reason must have 1 to 200 characters, and pgha_pause_seconds be above 0."
        )
    else:
        pause(ctx, reason, seconds)


MODULE = ShardModule(
    step,
    {
        "state": {"type": "str", "choices": ["paused", "resumed"], "required": True},
        "reason": {"type": "str"},
        "seconds": {"type": "float"},
    },
)


def main() -> None:
    MODULE.main()


if __name__ == "__main__":
    main()
