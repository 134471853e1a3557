#!/usr/bin/python
# Copyright: pgha.shard maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: member_data
short_description: Create, clone or rewind a member's data
version_added: 0.3.0
description:
  - Internal to the collection's roles; it may change in any release. A clone or rewind is a job that outlasts a
    dropped connection. Data that is half built can never start.
options:
  state:
    description: What it should be.
    type: str
    choices:
      initialised: If it was empty, it is a new primary, or a new witness.
      cloned: If it was empty, it is a standby of the primary.
      rewound: What it had past the fork is saved as evidence, and it streams.
      rebuilt: Its old data is set aside, and it is a fresh, configured copy. Until the member is out of the rule,
        this only checks.
      seeded: It has been restarted with copies of the logical slots.
    required: true
extends_documentation_fragment:
  - pgha.shard.common
  - pgha.shard.common.host
author:
  - pgha.shard maintainers (!UNKNOWN)
"""

EXAMPLES = r"""
- name: Create, clone or rewind a member's data
  pgha.shard.member_data:
    name: db2
    state: initialised
"""

from dataclasses import replace

from ..module_utils._host.access import take_password
from ..module_utils._host.host import Host
from ..module_utils._host.logical.seed import seed_with_restart
from ..module_utils._host.repair.checks import check_identity
from ..module_utils._host.repair.clone import Recipe, check_rebuild, clone_new, rebuild
from ..module_utils._host.repair.health import note_attempt
from ..module_utils._host.repair.rewind import Rewind, rewind
from ..module_utils._host.setup import witness
from ..module_utils._host.setup.build import initialise, is_empty
from ..module_utils._host.setup.configure import Wanted, configure
from ..module_utils._host_module import Result, Task, run_on_member


def initialised(host: Host, task: Task) -> Result:
    if not (empty := is_empty(host)) or task.check_mode:
        return {"changed": empty}
    if task.order.witness:
        witness.create(host, task.values["settings"])
    else:
        initialise(host, task.values["initdb_options"], task.values["settings"], task.order.synchronous)
    return {"changed": True}


def cloned(host: Host, task: Task) -> Result:
    if not (empty := is_empty(host)) or task.check_mode:
        return {"changed": empty}
    recipe = replace(task.read(Recipe), clone_command=())  # A new shard has no backup to restore.
    take_password(host, recipe.replication_tls, recipe.primary, task.password("replication"))
    return host.do_job("clone", lambda: clone_new(host, recipe))


def rewound(host: Host, task: Task) -> Result:
    order = task.read(Rewind)
    if not task.check_mode:
        note_attempt(host, task.order.healing)
    host.require("pg_rewind", "pg_waldump")
    if not host.is_busy():
        check_identity(host, order.system_id)
    if task.check_mode:
        return {"changed": True}
    take_password(host, order.replication_tls, order.primary, task.password("replication"))
    return host.do_job("rewind", lambda: rewind(host, order))


def rebuilt(host: Host, task: Task) -> Result:
    order, password = task.order, task.password("replication")
    recipe = None if order.witness else task.read(Recipe)
    if not task.check_mode:
        note_attempt(host, order.healing)
    if recipe and not host.is_busy():
        check_rebuild(host, order.system_id, recipe, order.discard, password)
    elif not host.is_busy():
        check_identity(host, order.system_id)
    if (ballot := order.ballot) is None or task.check_mode:
        return {"changed": bool(ballot)}
    if recipe:
        take_password(host, recipe.replication_tls, recipe.primary, password)
    passwords = task.role_passwords

    def work() -> Result:
        """All of it in the job, which outlasts the run."""
        if recipe:
            result = rebuild(host, order.system_id, ballot, recipe, order.discard)
        else:
            result = witness.rebuild(host, order.system_id, ballot, task.values["settings"])
        configure(host, task.read(Wanted), passwords, check_mode=False)
        return result

    return host.do_job("rebuild", work)


def seeded(host: Host, task: Task) -> Result:
    recipe = task.read(Recipe)
    if not task.check_mode:
        seed_with_restart(host, recipe.replication_tls, recipe.primary, task.order.slots, task.order.must_be_up)
    return {"changed": True}


def main() -> None:
    run_on_member({state.__name__: state for state in (initialised, cloned, rewound, rebuilt, seeded)})


if __name__ == "__main__":
    main()
