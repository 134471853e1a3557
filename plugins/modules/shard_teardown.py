#!/usr/bin/python
# Copyright: pgha.shard maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: shard_teardown
short_description: Keep members out, bring them back, or retire them
version_added: 0.3.0
description:
  - Internal to the collection's roles; it may change in any release. The hosts' part comes between its states.
options:
  state:
    description: What the members should be.
    type: str
    choices:
      fenced: Those in teardown that answer are stopped, and can start only as standbys with no upstream.
      stopped: Those that are down are due to be examined, if no primary commits, or there are logical slots.
      ailing: Those that are in teardown or do not stream are chosen. Nothing changes.
      repairing: Those that need a rewind or a clone are out of the rule, and have slots for their return.
      admitted: They stream, have caught up and count.
      retiring: Those of C(pgha_retire_members) are out of the rule.
      retired: They are off the roster too.
    required: true
extends_documentation_fragment:
  - pgha.shard.common
  - pgha.shard.common.sql
author:
  - pgha.shard maintainers (!UNKNOWN)
"""

EXAMPLES = r"""
- name: Fence the old primary
  pgha.shard.shard_teardown:
    state: fenced
"""

from ..module_utils._shard_module import ShardModule
from ..module_utils._steps.maintenance.retire import forget, keep_out
from ..module_utils._steps.protocol import Step
from ..module_utils._steps.repair.bring_back import admit_returned, choose_ailing, choose_stopped, take_out

MODULE = ShardModule(
    {
        "fenced": Step.FENCE,
        "stopped": choose_stopped,
        "ailing": choose_ailing,
        "repairing": take_out,
        "admitted": admit_returned,
        "retiring": keep_out,
        "retired": forget,
    }
)


def main() -> None:
    MODULE.main()


if __name__ == "__main__":
    main()
