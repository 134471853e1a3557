"""What of a Patroni cluster can be taken over."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..names import listed
from ..shard import Shard

_INSTEAD = {
    "callbacks": "use pgha_after_promote_hook",
    "pre_promote": "use pgha_before_promote_hook",
    "create_replica_methods": "use pgha_clone_command",
    "restapi.certfile": "the health checks are plain HTTP",
    "tags.failover_priority": "use pgha_priority",
    "tags.replicatefrom": "use pgha_follower and pgha_upstream",
    "tags.nosync": "every replica acknowledges, unless it has pgha_follower or the primary's pgha_zone",
    "tags.noloadbalance": "every replica passes /replica",
    "tags.clonefrom": "use pgha_rebuild_from",
    "tags.nostream": "every member streams",
    "watchdog": "the guard and pgha_fence_hook stop an old primary",
}


@dataclass(frozen=True)
class Patroni:
    """One member's. It holds no secret."""

    name: str = ""
    members: tuple[str, ...] = ()  # Of its cluster, while it runs.
    api_port: int = 0
    nofailover: bool = False
    unsupported: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()  # The options that it uses, and that have no place here.
    slots: dict[str, str] = field(default_factory=dict)  # The permanent ones, with their types.


def describe(config: Mapping[str, Any], dynamic: Mapping[str, Any], members: tuple[str, ...]) -> Patroni:
    """From the member's own configuration, and the cluster's."""
    tags, server = config.get("tags") or {}, {**(dynamic.get("postgresql") or {}), **config["postgresql"]}
    used = {
        **{option: server.get(option) for option in ("callbacks", "pre_promote")},
        "create_replica_methods": set(server.get("create_replica_methods") or ()) - {"basebackup"},
        "restapi.certfile": config["restapi"].get("certfile"),
        "watchdog": (config.get("watchdog") or {}).get("mode") == "required",
        **{f"tags.{tag}": value for tag, value in tags.items()},
    }
    upstream = dynamic.get("standby_cluster") or {}
    unsupported = {
        "standby_cluster": upstream.get("host") or upstream.get("restore_command"),
        "citus": config.get("citus"),
    }
    slots = {name: slot or {} for name, slot in (dynamic.get("slots") or {}).items()}
    return Patroni(
        str(config["name"]),
        members,
        int(str(config["restapi"]["listen"]).rpartition(":")[2]),
        bool(tags["nofailover"]) if "nofailover" in tags else str(tags.get("failover_priority")) == "0",
        tuple(option for option, value in unsupported.items() if value),
        tuple(option for option, value in used.items() if value and option != "tags.nofailover"),
        {name: "logical" if slot.get("plugin") else "physical" for name, slot in slots.items()},
    )


def slot_name(member: str) -> str:
    """Of the slot that Patroni keeps for a member."""
    return re.sub(r"[^a-z0-9_]", lambda found: "_" if found[0] in "-." else f"u{ord(found[0]):04d}", member.lower())[
        :63
    ]


def take_over_complaints(shard: Shard, found: Mapping[str, Patroni], unexamined: bool) -> Iterator[str]:
    for name, patroni in found.items():
        if patroni.nofailover and shard.members[name].promotable:
            yield f"{name} has Patroni's tag nofailover. To keep that, give it pgha_promotable: false."
        yield from (f"{name}: Patroni has {option}, which cannot be taken over." for option in patroni.unsupported)
    others = {member for each in found.values() for member in each.members} - {each.name for each in found.values()}
    if others and not unexamined:
        yield f"Patroni's cluster also has {listed(others)}. Add that to the inventory, or stop its Patroni for good."


def not_kept(shard: Shard, name: str, patroni: Patroni) -> str:
    parts = [f"{option} ({_INSTEAD.get(option, 'members have no tags')})" for option in patroni.dropped]
    if physical := [slot for slot, kind in patroni.slots.items() if kind == "physical"]:
        parts.append(f"the copies of the physical slots {listed(physical)} (those stay on the primary alone)")
    if patroni.api_port and shard.health_ports.get(name) != patroni.api_port:
        parts.append(f"its health checks (set pgha_health_port: {patroni.api_port})")
    return f"Of Patroni's, this is not kept: {'; '.join(parts)}." if parts else ""
