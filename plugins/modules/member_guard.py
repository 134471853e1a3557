#!/usr/bin/python
# Copyright: pgha.shard maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: member_guard
short_description: Run a member's guard and health checks, or remove them
version_added: 0.3.0
description:
  - Internal to the collection's roles; it may change in any release. The guard makes a primary step down that is
    cut off from its standbys, or has been replaced.
options:
  state:
    description: What they should be.
    type: str
    choices:
      started: Those that it should have run, as systemd units where those can be made.
      absent: Those that it should not have are gone.
    required: true
extends_documentation_fragment:
  - pgha.shard.common
  - pgha.shard.common.host
author:
  - pgha.shard maintainers (!UNKNOWN)
"""

EXAMPLES = r"""
- name: Run a member's guard and health checks
  pgha.shard.member_guard:
    name: db2
    state: started
"""

from dataclasses import replace

from ..module_utils._daemons import checks, guard
from ..module_utils._decisions.names import ROUTER_ROLE
from ..module_utils._host.daemons.checks_service import remove_checks, start_checks
from ..module_utils._host.daemons.guard_service import remove_guard, start_guard
from ..module_utils._host.daemons.templates import Templates
from ..module_utils._host.host import Host
from ..module_utils._host_module import Result, Task, run_on_member


def started(host: Host, task: Task) -> Result:
    order, templates, changed = task.order, Templates(task.values["templates"]), False
    if order.guarded:
        config = guard.Config(replace(host.options, seeks_patroni=False), order.peers, task.values["replication_tls"])
        changed |= start_guard(host, config, templates, task.check_mode)
    if order.health_port and task.check_mode and not (host.data_dir / "PG_VERSION").exists():
        changed = True
    elif order.health_port:
        changed |= start_checks(
            host, _checks(host, task, order.health_port), order.taking_over, templates, task.check_mode
        )
    return {"changed": changed}


def _checks(host: Host, task: Task, port: int) -> checks.Config:
    return checks.Config(
        host.name,
        port,
        host.control_data()["Database system identifier"],
        {**task.order.itself, **task.order.peers},
        task.role_passwords[ROUTER_ROLE],
        task.values["router_tls"],
        delayed=host.setting("recovery_min_apply_delay") != "0",
    )


def absent(host: Host, task: Task) -> Result:
    order, changed = task.order, False
    if order.former_name:
        former = Host(replace(host.options, name=order.former_name))
        changed = remove_guard(former, task.check_mode) | remove_checks(former, task.check_mode)
    if order.former_name or not order.guarded:
        changed |= remove_guard(host, task.check_mode)
    if not order.health_port:
        changed |= remove_checks(host, task.check_mode)
    return {"changed": changed}


def main() -> None:
    run_on_member({"started": started, "absent": absent})


if __name__ == "__main__":
    main()
