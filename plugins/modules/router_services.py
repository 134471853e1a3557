#!/usr/bin/python
# Copyright: pgha.shard maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: router_services
short_description: Run a router's proxies, the agent that steers them, and its keepalived
version_added: 0.3.0
description:
  - Internal to the collection's roles; it may change in any release. Each shard gets processes and files of its
    own, so the package's own service is not touched.
extends_documentation_fragment:
  - pgha.shard.common
  - pgha.shard.common.host
author:
  - pgha.shard maintainers (!UNKNOWN)
"""

EXAMPLES = r"""
- name: Run a router's proxies, and the agent that steers them
  pgha.shard.router_services:
    name: db2
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._codec import from_plain
from ..module_utils._daemons.proxy import ProxyOptions, RoutedShard
from ..module_utils._host.daemons import vip
from ..module_utils._host.daemons.router_service import RouterHost
from ..module_utils._host.daemons.templates import Templates
from ..module_utils._host_module import Result, Task, run_on_host


def work(task: Task, _module: AnsibleModule) -> Result:
    values, wanted = task.values, []
    for shard in values["shards"]:
        secrets, templates = task.passwords[shard["name"]], Templates(shard.pop("templates"))
        routed = from_plain(RoutedShard, {**shard, "password": secrets["password"]})
        wanted.append(
            (routed, ProxyOptions(values["router_listen"], templates, secrets["users"], values["pgbouncer_settings"]))
        )
    place = values["router_user"], values["router_dir"]
    host = RouterHost(values["name"], values["router"], *place, Templates(values["templates"]), task.check_mode)
    with host.as_owner():
        changed = host.configure(wanted, values["absent"])
        return {"changed": host.share_address(task.read(vip.Wanted)) or changed}


def main() -> None:
    run_on_host(work)


if __name__ == "__main__":
    main()
