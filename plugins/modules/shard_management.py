#!/usr/bin/python
# Copyright: pgha.shard maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: shard_management
short_description: Take shards under management, rehearse them, or hand them back
version_added: 0.3.0
description:
  - Internal to the collection's roles; it may change in any release. The hosts' part comes between its states.
options:
  state:
    description: How far to take it.
    type: str
    choices:
      planned: Each host has its work, unless the shard cannot be built or adopted safely.
      renamed: The record has the members' names as the inventory has them.
      managed: The shard has its record, and every standby is admitted.
      confirmed: Its guards, routers and copies of logical slots are seen to work.
      restored: In a pass, the members have what setup gave them, as far as SQL can put that back.
      rehearsable: The shard is examined, and its hosts are told what to check.
      rehearsed: If nothing is wrong so far, each replica that commits can do without is frozen and thawed.
      releasable: Every member is up, and no logical slot is unverified, ahead or lost.
      released: No pass acts on it any more, and the copies of logical slots are gone.
    required: true
extends_documentation_fragment:
  - pgha.shard.common
  - pgha.shard.common.sql
author:
  - pgha.shard maintainers (!UNKNOWN)
"""

EXAMPLES = r"""
- name: Take shards under management, or hand them back
  pgha.shard.shard_management:
    state: planned
"""

from ..module_utils._shard_module import ShardModule
from ..module_utils._steps.maintenance.lifecycle import check_unmanage, prepare_unmanage
from ..module_utils._steps.protocol import Step
from ..module_utils._steps.rehearsal import check_hosts, freeze_replicas
from ..module_utils._steps.setup.adopt import confirm, manage
from ..module_utils._steps.setup.hosts import prepare_setup, rename_and_prepare

MODULE = ShardModule(
    {
        "planned": prepare_setup,
        "renamed": rename_and_prepare,
        "managed": manage,
        "confirmed": confirm,
        "restored": Step.PUT_BACK,
        "rehearsable": check_hosts,
        "rehearsed": freeze_replicas,
        "releasable": check_unmanage,
        "released": prepare_unmanage,
    }
)


def main() -> None:
    MODULE.main()


if __name__ == "__main__":
    main()
