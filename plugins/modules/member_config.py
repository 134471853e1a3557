#!/usr/bin/python
# Copyright: pgha.shard maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: member_config
short_description: Give a running member its roles, access rules and settings, or take them back
version_added: 0.3.0
description:
  - Internal to the collection's roles; it may change in any release. It reloads, and never restarts. Its diff shows
    no password.
options:
  state:
    description: What it should be.
    type: str
    choices:
      staged: It has the new replication password ready, for when the role changes.
      present: It has the collection's roles, C(pg_hba.conf) lines, password file and settings.
      removable: Nothing changes, and it fails if the member could not be handed back.
      plain_login: A plain replication role can log in too.
      plain_stream: A standby streams as that role, with no slot.
      absent: Its settings are as before, and the slots, the roles and the record are gone.
    required: true
extends_documentation_fragment:
  - pgha.shard.common
  - pgha.shard.common.host
author:
  - pgha.shard maintainers (!UNKNOWN)
"""

EXAMPLES = r"""
- name: Give a running member its roles, access rules and settings, or take them back
  pgha.shard.member_config:
    name: db2
    state: staged
"""

from ..module_utils._host.access import stage_password
from ..module_utils._host.host import Host
from ..module_utils._host.maintenance import unmanage
from ..module_utils._host.setup.configure import Wanted, configure
from ..module_utils._host_module import Result, Task, run_on_member


def staged(host: Host, task: Task) -> Result:
    if not task.check_mode:
        stage_password(host, task.password("replication"))
    return {"changed": True}


def present(host: Host, task: Task) -> Result:
    diffs = configure(host, task.read(Wanted), task.role_passwords, task.check_mode)
    return {"changed": bool(diffs), "diff": diffs}


def removable(host: Host, task: Task) -> Result:
    unmanage.check(host, task.order.plain_user, task.password("replication"))
    return {"changed": False}


def plain_login(host: Host, task: Task) -> Result:
    if not task.check_mode:
        unmanage.allow_plain_login(host, task.order.plain_user, task.password("replication"))
    return {"changed": True}


def plain_stream(host: Host, task: Task) -> Result:
    if not task.check_mode:
        unmanage.repoint(host, task.order.plain_user)
    return {"changed": True}


def absent(host: Host, task: Task) -> Result:
    summary = "" if task.check_mode else unmanage.finish(host, task.order.plain_user, task.password("replication"))
    return {"changed": True, "summary": summary}


def main() -> None:
    run_on_member({state.__name__: state for state in (staged, present, removable, plain_login, plain_stream, absent)})


if __name__ == "__main__":
    main()
