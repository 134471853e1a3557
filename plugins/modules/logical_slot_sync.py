#!/usr/bin/python
# Copyright: pgha.shard maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: logical_slot_sync
short_description: Keep a copy of every logical slot on every replica
version_added: 0.1.0
description:
  - It makes and advances the copies, and proves them ready. From PostgreSQL 17 on it hands each idle slot to the
    server's own synchronisation. It drops the copies of slots that are gone. Advancing is not reported as a change.
  - On 15, or for a consumer that is stopped, a first copy takes a restart of the replica, which only
    C(setup -e pgha_allow_restart=true) does. Until then RV(ready) is false.
  - It also makes the shard's own subscriptions wait for the standbys. It fails if the primary does not run.
options:
  state:
    description: What the slots should be.
    type: str
    choices:
      synced: Their copies are current.
      held: They have their consumers' names before the promotion. Only in a failover, without O(shard).
      released: What had to wait for the promotion is done. Only in a failover, without O(shard).
    default: synced
extends_documentation_fragment:
  - pgha.shard.common
  - pgha.shard.common.public
  - pgha.shard.common.sql
author:
  - pgha.shard maintainers (!UNKNOWN)
"""

EXAMPLES = r"""
- name: Bring the copies of the logical slots up to date
  pgha.shard.logical_slot_sync:
    shard: orders
  register: copies
  failed_when: copies is failed or not copies.ready
"""

RETURN = r"""
ready:
  description: Whether every slot is served, and would survive a failover to any replica.
  returned: with O(shard)
  type: bool
  sample: true
problems:
  description: Why not, and what to do.
  returned: with O(shard)
  type: list
  elements: str
  sample: []
slots:
  description: Each slot by its name, as in the report file.
  returned: with O(shard)
  type: dict
  sample: {shop: {database: shop, state: served, wal_bytes: 56, active: true, members: {db2: ready}}}
"""

from ..module_utils._shard_module import ShardModule
from ..module_utils._steps.alone import tend_logical_slots
from ..module_utils._steps.protocol import Step

MODULE = ShardModule(
    {"synced": Step.SYNC_SLOTS, "held": Step.HOLD_SLOTS, "released": Step.RELEASE_SLOTS},
    by_name={"synced": tend_logical_slots},
    default_state="synced",
)


def main() -> None:
    MODULE.main()


if __name__ == "__main__":
    main()
