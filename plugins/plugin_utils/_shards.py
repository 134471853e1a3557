"""From the members' variables to a shard."""

from __future__ import annotations

import graphlib
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from ..module_utils._decisions.names import listed, standby_name
from ..module_utils._decisions.shard import MOST_MEMBERS, Endpoint, Kind, Member, Request, Router, Shard
from ._inventory import ESSENTIAL, HostReading
from ._variables import HOOKS, PASSWORDS, SHARD_VARIABLES


def shard_errors(hosts: Mapping[str, HostReading], lenient: bool = False) -> list[str]:
    """With `lenient`, only those that keep it from being reached."""
    errors = [error for reading in hosts.values() for error in reading.errors]
    if errors:
        return errors
    if len(hosts) > MOST_MEMBERS:
        return [f"A shard can have {MOST_MEMBERS} members, and this one has {len(hosts)}."]
    for variable in (*SHARD_VARIABLES, *PASSWORDS):
        groups = _grouped({name: str(reading.values[variable]) for name, reading in hosts.items()})
        if len(groups) > 1 and (not lenient or f"pgha_{variable}" in ESSENTIAL):
            sides = " against ".join(map(listed, groups.values()))
            errors.append(f"pgha_{variable} must be the same for the whole shard, and differs: {sides}.")
    for standby, names in _grouped({name: standby_name(name) for name in hosts}).items():
        if len(names) > 1:
            errors.append(f"{listed(names)} would all be called {standby} in PostgreSQL; rename one.")
    if lenient:
        return errors
    if not (replicas := [name for name, reading in hosts.items() if _kind(reading.values).may_be_promoted]):
        return [*errors, "Every member has pgha_follower or pgha_witness, so none can be the primary."]
    errors += _upstream_errors(hosts)
    zoneless = [name for name in replicas if hosts[name].values["zone"] is None]
    if 0 < len(zoneless) < len(replicas):
        errors.append(f"pgha_zone is set on some members, and not on {listed(zoneless)}.")
    copies = [name for name, reading in hosts.items() if _kind(reading.values).has_data]
    if 0 < len(siteless := [name for name in copies if hosts[name].values["site"] is None]) < len(copies):
        errors.append(f"pgha_site is set on some members, and not on {listed(siteless)}.")
    return errors


def _kind(values: Mapping[str, Any]) -> Kind:
    return Kind.WITNESS if values["witness"] else Kind.FOLLOWER if values["follower"] else Kind.REPLICA


def _upstream_errors(hosts: Mapping[str, HostReading]) -> list[str]:
    upstreams = {name: reading.values["upstream"] for name, reading in hosts.items() if reading.values["upstream"]}
    errors = [f"{name}: pgha_upstream needs pgha_follower." for name in upstreams if not hosts[name].values["follower"]]
    errors += [
        f"{name}: pgha_upstream names {up}, which is {'a witness' if up in hosts else 'not in the shard'}."
        for name, up in upstreams.items()
        if up not in hosts or hosts[up].values["witness"]
    ]
    try:
        graphlib.TopologicalSorter({name: [upstream] for name, upstream in upstreams.items()}).prepare()
    except graphlib.CycleError as cycle:
        errors.append(f"pgha_upstream goes in a circle: {listed(set(cycle.args[1]))}.")
    return errors


def endpoint_clashes(hosts: Mapping[str, HostReading]) -> dict[str, str]:
    """Two names for one server would give it two votes."""
    places = {
        name: f"{host.values['address']}, port {host.values['port']}" for name, host in hosts.items() if not host.errors
    }
    return {
        name: f"{listed(names)} are all at {place}; set pgha_address or pgha_port."
        for place, names in _grouped(places).items()
        for name in names
        if len(names) > 1
    }


def _grouped(keys: Mapping[str, str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name, key in keys.items():
        groups[key].append(name)
    return groups


def build_shard(name: str, hosts: Mapping[str, HostReading], routers: dict[str, Router], request: Request) -> Shard:
    members = {
        host: Member(
            host,
            Endpoint(own["address"], own["port"]),
            own["zone"],
            own["promotable"] and _kind(own).may_be_promoted,
            own["priority"],
            _kind(own),
            own["upstream"] or None,
            own["site"] if _kind(own).has_data else None,
        )
        for host, own in ((host, reading.values) for host, reading in hosts.items())
    }
    shared = next(iter(hosts.values())).values
    fields = {key: shared[key] for key in SHARD_VARIABLES if key in Shard.__dataclass_fields__}
    hooks = {hook: tuple(shared[f"{hook}_hook"]) for hook in HOOKS if shared[f"{hook}_hook"]}
    ports = {
        host: port
        for host, each in hosts.items()
        if (port := each.values["health_port"]) and members[host].kind.has_data
    }
    return Shard(name, members, hooks=hooks, health_ports=ports, routers=routers, request=request, **fields)
