#!/usr/bin/python
# Copyright: pgha.shard maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: shard_mode
short_description: Pause, stop or start the shards' failover
version_added: 0.3.0
description:
  - Internal to the collection's roles; it may change in any release. It is recorded on the members, so every
    controller obeys it.
options:
  state:
    description: How far to take it.
    type: str
    choices:
      paused: No primary is replaced unasked.
      resumed: The pause is over.
      stopping: The record says that the shard is stopped, and its hosts are due to stop.
      starting: By the records on the hosts' disks, its standbys are due to start.
      reviving: Its primary is due to start, unless another member may have commits that it lacks.
      started: It is whole, and fails over again.
    required: true
extends_documentation_fragment:
  - pgha.shard.common
  - pgha.shard.common.sql
author:
  - pgha.shard maintainers (!UNKNOWN)
"""

EXAMPLES = r"""
- name: Pause, stop or start the shards' failover
  pgha.shard.shard_mode:
    state: paused
"""

from ..module_utils._shard_module import ShardModule
from ..module_utils._steps.amend import pause, resume
from ..module_utils._steps.maintenance.lifecycle import prepare_stop
from ..module_utils._steps.maintenance.start import finish_start, start_primary, start_standbys

MODULE = ShardModule(
    {
        "paused": pause,
        "resumed": resume,
        "stopping": prepare_stop,
        "starting": start_standbys,
        "reviving": start_primary,
        "started": finish_start,
    }
)


def main() -> None:
    MODULE.main()


if __name__ == "__main__":
    main()
