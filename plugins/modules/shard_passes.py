#!/usr/bin/python
# Copyright: pgha.shard maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: shard_passes
short_description: Take whole passes
version_added: 0.3.0
description:
  - Internal to the collection's roles; it may change in any release. Each shard goes at its own pace.
options:
  state:
    description: How far to take it.
    type: str
    choices:
      finished: Each shard has had its upkeep, and any pass that it was not ready for.
      repeated: Those whose standbys were restarted have had another.
      verified: Those whose deposed primary's WAL was read have had another, for their logical slots.
      watched: They have gone on for C(pgha_watch_seconds), with a line for each event.
    required: true
extends_documentation_fragment:
  - pgha.shard.common
  - pgha.shard.common.sql
author:
  - pgha.shard maintainers (!UNKNOWN)
"""

EXAMPLES = r"""
- name: Take whole passes
  pgha.shard.shard_passes:
    state: finished
"""

from ..module_utils._shard_module import ShardModule
from ..module_utils._steps.failover.finish import finish_failover, repeat_failover, watch_and_finish
from ..module_utils._steps.logical.verification import verify_slots

MODULE = ShardModule(
    {"finished": finish_failover, "repeated": repeat_failover, "verified": verify_slots, "watched": watch_and_finish}
)


def main() -> None:
    MODULE.main()


if __name__ == "__main__":
    main()
