#!/usr/bin/python
# Copyright: pgha.shard maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: member_password
short_description: Stage a new replication password on a member
version_added: 0.1.0
description:
  - It is put in force by M(pgha.shard.member_configure), or by any pass, once the role has been changed.
extends_documentation_fragment:
  - pgha.shard.common
  - pgha.shard.common.host
  - pgha.shard.common.replication
author:
  - pgha.shard maintainers (!UNKNOWN)
"""

EXAMPLES = r"""
- name: Stage it
  pgha.shard.member_password:
    name: db2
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
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host.access import stage_password
from ..module_utils._host.host import Host
from ..module_utils._host_module import REPLICATION, password, run_host_module

OPTIONS: dict[str, Any] = REPLICATION


def work(host: Host, module: AnsibleModule) -> dict[str, Any]:
    if not module.check_mode:
        stage_password(host, password(module, "replication_password"))
    return {"changed": True}


def main() -> None:
    run_host_module(OPTIONS, work)


if __name__ == "__main__":
    main()
