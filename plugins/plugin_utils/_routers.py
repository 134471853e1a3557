"""From inventory variables to routers. Nothing here connects to anything."""

from __future__ import annotations

import ipaddress
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from ansible.module_utils.common.validation import check_type_dict

from ..module_utils._daemons.pgbouncer import RESERVED_SETTINGS
from ..module_utils._decisions.names import listed
from ..module_utils._decisions.shard import Router
from ._inventory import HostReading, as_text, is_address, is_password
from ._table import Table
from ._variables import ROUTER_VARIABLES

_TABLE = Table(ROUTER_VARIABLES)


def read_router(name: str, variables: Mapping[str, Any], default_address: str) -> HostReading:
    values, errors, well_typed = _TABLE.read(variables)
    if well_typed:
        values["address"] = values["address"] or default_address
        errors += _normalise(values)
    return HostReading(values, [f"Router {name}: {error.rstrip('.')}." for error in errors])


def read_users(given: Any) -> dict[str, str]:
    """Raises ValueError, with no password in it."""
    try:
        users = check_type_dict(given or {})
    except TypeError:
        users = None
    if users is None or not all(text is not None and is_password(text) for pair in users.items() for text in pair):
        raise ValueError("pgha_pgbouncer_users must map names to passwords, each one line of text in quotes")
    return {str(user): str(password) for user, password in users.items()}


def _normalise(values: dict[str, Any]) -> list[str]:
    errors = []
    if not is_address(values["address"]):
        errors.append(f"'{values['address']}' is not a host name or an IP address; set pgha_address")
    try:
        ipaddress.ip_address("0.0.0.0" if values["router_listen"] == "*" else values["router_listen"])
    except ValueError:
        errors.append("pgha_router_listen must be an IP address, or *")
    if not (values["router_dir"] or "/").startswith("/"):
        errors.append("pgha_router_dir must be an absolute path")
    if values["vip"]:
        errors += _normalise_vip(values)
    settings = {str(key).lower(): as_text(value) for key, value in values["pgbouncer_settings"].items()}
    values["pgbouncer_settings"] = settings
    errors += [
        f"pgha_pgbouncer_settings cannot set {key}"
        for key, value in settings.items()
        if key in RESERVED_SETTINGS or not re.fullmatch(r"\w+", key) or not is_password(value)
    ]
    try:
        read_users(values["pgbouncer_users"])
    except ValueError as error:
        errors.append(str(error))
    return errors


def _normalise_vip(values: dict[str, Any]) -> list[str]:
    """A prefix length, as keepalived's users write one, is not needed."""
    try:
        values["vip"] = str(ipaddress.IPv4Interface(values["vip"]).ip)
    except ValueError:
        return ["pgha_vip must be an IPv4 address"]
    return [] if values["router_listen"] in ("*", "0.0.0.0") else ["pgha_vip needs a pgha_router_listen of *"]


def sharers(routers: Mapping[str, HostReading], name: str) -> list[str]:
    """The other routers that have its pgha_vip. One that is being taken out has none."""
    vips = {each: reading.values.get("vip") for each, reading in routers.items()}
    leaving = {each for each, reading in routers.items() if reading.values.get("router_shards") == []}
    return [each for each in vips if vips[name] and vips[each] == vips[name] and each not in {name, *leaving}]


def assign_routers(
    routers: Mapping[str, HostReading], shards: Mapping[str, Mapping[str, Any]]
) -> dict[str, dict[str, Router]]:
    """By shard. `shards` has the values of one member of each."""
    assigned: dict[str, dict[str, Router]] = defaultdict(dict)
    for name, reading in routers.items():
        only = _chosen_shards(reading, shards)
        served = {shard: values for shard, values in shards.items() if values.get("write_port") and shard in only}
        takers, vip_errors = defaultdict(set), _vip_errors(routers, name, shards)
        for shard, values in served.items():
            for port in _ports(values):
                takers[port].add(shard)
        for shard, values in served.items():
            errors = [*reading.errors]
            errors += [
                f"Router {name}: the shards {listed(takers[port])} all have port {port}."
                for port in _ports(values)
                if len(takers[port]) > 1
            ]
            errors += vip_errors
            kind, address = (str(reading.values.get(key) or "") for key in ("router", "address"))
            assigned[shard][name] = Router(kind, address, " ".join(errors), reading.values.get("vip") or None)
    return assigned


def _vip_errors(routers: Mapping[str, HostReading], name: str, shards: Collection[str]) -> list[str]:
    if not (vip := routers[name].values.get("vip")):
        return []
    others, own = sharers(routers, name), _chosen_shards(routers[name], shards)
    errors = [] if others else ["no other router has its pgha_vip. Give a second the same, or unset it"]
    if unlike := [each for each in others if _chosen_shards(routers[each], shards) != own]:
        errors.append(f"{listed(unlike)} has its pgha_vip, and other pgha_router_shards")
    owners = [each for each, router in routers.items() if router.values.get("address") == vip]
    errors += [f"pgha_vip is the own address of {owner}" for owner in owners]
    return [f"Router {name}: {error}." for error in errors]


def _chosen_shards(router: HostReading, shards: Iterable[str]) -> set[str]:
    only = router.values.get("router_shards")
    return {str(shard).strip() for shard in only} if isinstance(only, list) else set(shards)


def _ports(values: Mapping[str, Any]) -> list[str]:
    return [str(values[key]) for key in ("write_port", "read_port") if values.get(key)]
