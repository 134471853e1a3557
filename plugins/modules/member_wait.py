#!/usr/bin/python
# Copyright: pgha.shard maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: member_wait
short_description: Wait for a rewind or clone to end
version_added: 0.1.0
description:
  - Shows the work's progress, and connects again if the connection drops. It fails if the work did.
extends_documentation_fragment:
  - pgha.shard.common
  - pgha.shard.common.host
author:
  - pgha.shard maintainers (!UNKNOWN)
"""

EXAMPLES = r"""
- name: Wait
  pgha.shard.member_wait:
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
summary:
  description: What was done, and where the evidence is.
  returned: success
  type: str
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host import jobs
from ..module_utils._host.host import Host
from ..module_utils._host_module import run_host_module

OPTIONS: dict[str, Any] = {}


def work(host: Host, module: AnsibleModule) -> dict[str, Any]:
    return {"changed": False} if module.check_mode else {"changed": False, **jobs.wait(host, seconds=5)}


def main() -> None:
    run_host_module(OPTIONS, work)


if __name__ == "__main__":
    main()
