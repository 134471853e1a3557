#!/usr/bin/python
# Copyright: pgha.shard maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: member_server
short_description: Start, stop, restart or fence a member's server
version_added: 0.3.0
description:
  - Internal to the collection's roles; it may change in any release. It never starts one that would come up
    writable, unless its own record names it as the primary.
options:
  state:
    description: What it should be.
    type: str
    choices:
      started: It runs, unless it needs a rewind or a clone.
      stopped: It is shut down cleanly. A primary is only if the whole shard is being stopped.
      restarted: No setting waits for a restart. It refuses while a peer is down.
      patroni_paused: Its Patroni is paused, and where its files are is noted on the host.
      taken_over: Its Patroni is gone for good, and it runs on, with a unit for its next start.
      demotable: A job waits to restart it as a standby on this run's word, and undoes that if nobody takes over.
      fenced: It is stopped, and can start only as a standby that takes WAL from nowhere.
      retired: The same, and its guard is gone.
    required: true
extends_documentation_fragment:
  - pgha.shard.common
  - pgha.shard.common.host
author:
  - pgha.shard maintainers (!UNKNOWN)
"""

EXAMPLES = r"""
- name: Start, stop, restart or fence a member's server
  pgha.shard.member_server:
    name: db2
    state: started
"""

from ..module_utils._codec import from_plain, to_plain
from ..module_utils._decisions.record import Record
from ..module_utils._host.access import take_password
from ..module_utils._host.daemons.templates import Templates
from ..module_utils._host.failover.fence import fence, full_disks
from ..module_utils._host.host import Host
from ..module_utils._host.logical.leftovers import read_leftovers
from ..module_utils._host.maintenance.demote import check_primary, stand_by_to_demote
from ..module_utils._host.maintenance.lifecycle import retire, start_primary, start_replica, stop
from ..module_utils._host.repair.health import note_attempt
from ..module_utils._host.setup import take_over
from ..module_utils._host.setup.restart import restart_if_pending
from ..module_utils._host_module import Result, Task, run_on_member


def started(host: Host, task: Task) -> Result:
    order = task.order
    if not task.check_mode:
        note_attempt(host, order.healing)
    if order.as_primary:
        return {"changed": start_primary(host, order.system_id, task.check_mode)}
    result = start_replica(host, order, task.check_mode)
    if order.primary and not task.check_mode:
        # It may have been changed while the member was down; or this run's may be the old one.
        result["changed"] |= take_password(
            host, task.values["replication_tls"], order.primary, task.password("replication")
        )
    return result


def stopped(host: Host, task: Task) -> Result:
    return {"changed": stop(host, task.order.system_id, task.order.whole_shard, task.check_mode)}


def restarted(host: Host, task: Task) -> Result:
    return {"changed": bool(restart_if_pending(host, task.order.must_be_up, task.values["settings"], task.check_mode))}


def patroni_paused(host: Host, task: Task) -> Result:
    if not task.check_mode:
        take_over.pause(host, Templates(task.values["templates"]))
    return {"changed": True}


def taken_over(host: Host, task: Task) -> Result:
    if not task.check_mode:
        take_over.finish(host)
    return {"changed": True}


def demotable(host: Host, task: Task) -> Result:
    check_primary(host)
    if not task.check_mode:
        host.start_job("demotion", lambda: stand_by_to_demote(host, task.order.run, task.order.seconds))
    return {"changed": False}


def fenced(host: Host, task: Task) -> Result:
    record, fork = from_plain(Record, task.values["record"]), task.order.fork
    changed = fence(host, record, task.check_mode)
    done = ["Fenced on disk."] if changed and not task.check_mode else []
    leftovers = read_leftovers(host, record.system_id, fork) if fork and not task.check_mode else None
    return {"changed": changed, "summary": " ".join(done + full_disks(host)), "leftovers": to_plain(leftovers)}


def retired(host: Host, task: Task) -> Result:
    changed = retire(host, from_plain(Record, task.values["record"]), task.check_mode)
    return {"changed": changed, "summary": f"Retired. Its data stays in {host.data_dir}. Remove it from the inventory."}


def main() -> None:
    run_on_member(
        {
            state.__name__: state
            for state in (started, stopped, restarted, patroni_paused, taken_over, demotable, fenced, retired)
        }
    )


if __name__ == "__main__":
    main()
