#!/usr/bin/python
# Copyright: pgha.shard maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: bastion_services
short_description: Run watch, heal, and status for its metrics, under systemd
version_added: 0.3.0
description:
  - Internal to the collection's roles; it may change in any release. It first checks that the user can run the
    playbook.
extends_documentation_fragment:
  - pgha.shard.common
  - pgha.shard.common.host
author:
  - pgha.shard maintainers (!UNKNOWN)
"""

EXAMPLES = r"""
- name: Run watch, heal, and status for its metrics, under systemd
  pgha.shard.bastion_services:
    name: db2
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host.daemons.bastion import Bastion, set_services
from ..module_utils._host.daemons.templates import Templates
from ..module_utils._host_module import Result, Task, run_on_host


def work(task: Task, _module: AnsibleModule) -> Result:
    return {"changed": set_services(task.read(Bastion), Templates(task.values["templates"]), task.check_mode)}


def main() -> None:
    run_on_host(work)


if __name__ == "__main__":
    main()
