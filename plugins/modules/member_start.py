#!/usr/bin/python
# Copyright: pgha.shard maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: member_start
short_description: Start a stopped replica
version_added: 0.1.0
description:
  - It never starts a member that would come up writable, or that a rewind or clone has left half built.
extends_documentation_fragment:
  - pgha.shard.common
  - pgha.shard.common.host
  - pgha.shard.common.system_id
author:
  - pgha.shard maintainers (!UNKNOWN)
"""

EXAMPLES = r"""
- name: Start
  pgha.shard.member_start:
    name: db2
    system_id: "{{ errand.system_id }}"
"""

RETURN = r"""
name:
  description: The member's name.
  returned: always
  type: str
done:
  description: True. It tells success from failure in a loop that goes on after failures.
  returned: success
  type: bool
stuck:
  description: Whether it cannot simply be started, and needs a rewind or a clone.
  returned: success
  type: bool
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host.fence import start_replica
from ..module_utils._host.host import Host
from ..module_utils._host_module import SYSTEM_ID, run_host_module

OPTIONS: dict[str, Any] = SYSTEM_ID


def work(host: Host, module: AnsibleModule) -> dict[str, Any]:
    return start_replica(host, module.params["system_id"], module.check_mode)


def main() -> None:
    run_host_module(OPTIONS, work)


if __name__ == "__main__":
    main()
