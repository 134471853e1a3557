#!/usr/bin/python
# Copyright: pgha.shard maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: member_clone
short_description: Fill an empty member from the primary
version_added: 0.1.0
description:
  - Copies the primary with C(pg_basebackup), starts the copy as a standby, and waits until it streams. A data
    directory that is not empty is left as it is.
  - A copy that was interrupted cannot start, and the next run replaces it.
options:
  primary:
    description: The server to copy and follow.
    type: dict
    required: true
    suboptions:
      address:
        description: Its address.
        type: str
        required: true
      port:
        description: Its port.
        type: int
        default: 5432
extends_documentation_fragment:
  - pgha.shard.common
  - pgha.shard.common.host
  - pgha.shard.common.replication
  - pgha.shard.common.settings
author:
  - pgha.shard maintainers (!UNKNOWN)
"""

EXAMPLES = r"""
- name: Clone the primary
  pgha.shard.member_clone:
    member:
      name: db2
      address: db2.example.com
    primary:
      address: db1.example.com
"""

RETURN = r"""
member:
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

from ..module_utils._decisions.shard import Endpoint
from ..module_utils._host.access import store_password
from ..module_utils._host.build import clone, is_empty
from ..module_utils._host.host import Host
from ..module_utils._host_module import ENDPOINT, REPLICATION, password, run_host_module

OPTIONS: dict[str, Any] = {
    **REPLICATION,
    "primary": {"type": "dict", "required": True, "options": ENDPOINT},
    "settings": {"type": "dict", "default": {}},
}


def work(host: Host, module: AnsibleModule) -> dict[str, Any]:
    params, empty = module.params, is_empty(host.data_dir)
    if empty and not module.check_mode:
        store_password(host, password(module, "replication_password"))
        clone(host, Endpoint(**params["primary"]), params["replication_tls"], params["settings"])
    return {"changed": empty}


def main() -> None:
    run_host_module(OPTIONS, work)


if __name__ == "__main__":
    main()
