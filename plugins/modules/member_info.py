#!/usr/bin/python
# Copyright: pgha.shard maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: member_info
short_description: Examine a member's host
version_added: 0.3.0
description:
  - Internal to the collection's roles; it may change in any release. It finds the member's files and programs,
    whether it is empty, stopped or running, and what stands in the way of managing it.
options:
  state:
    description: How closely to look. Nothing changes either way.
    type: str
    choices:
      examined: At what setup must know.
      ailing: At whether it has crashed, and what heal may do about it.
      rehearsed: At what a failover, a rewind, a clone and a reboot would need.
    required: true
extends_documentation_fragment:
  - pgha.shard.common
  - pgha.shard.common.host
author:
  - pgha.shard maintainers (!UNKNOWN)
"""

EXAMPLES = r"""
- name: Examine a member's host
  pgha.shard.member_info:
    name: db2
    state: examined
"""

from ..module_utils._codec import to_plain
from ..module_utils._decisions.names import ADMIN_ROLE, REPLICATION_ROLE
from ..module_utils._host.host import Host
from ..module_utils._host.rehearsal import Rehearsal, find_obstacles
from ..module_utils._host.repair import health
from ..module_utils._host.setup.configure import WantedTls
from ..module_utils._host.setup.facts import gather
from ..module_utils._host_module import Result, Task, run_on_member


def examine(host: Host, task: Task) -> Result:
    passwords = {ADMIN_ROLE: task.password("admin"), REPLICATION_ROLE: task.password("replication")}
    return {"changed": False, "facts": to_plain(gather(host, passwords, task.read(WantedTls)))}


def diagnose(host: Host, task: Task) -> Result:
    return {"changed": False, "health": to_plain(health.examine(host, task.order.thorough, task.order.instead))}


def rehearse(host: Host, task: Task) -> Result:
    found = find_obstacles(host, task.read(Rehearsal))
    return {
        "changed": False,
        "findings": found.obstacles,
        "summary": " ".join(found.remarks) if task.order.thorough else "",
    }


def main() -> None:
    run_on_member({"examined": examine, "ailing": diagnose, "rehearsed": rehearse})


if __name__ == "__main__":
    main()
