"""From inventory variables to shards. Nothing here connects to anything."""

from __future__ import annotations

import difflib
import graphlib
import ipaddress
import re
import shlex
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ..module_utils._decisions.setup import RESERVED_SETTINGS
from ..module_utils._decisions.shard import MOST_MEMBERS, Endpoint, Member, Request, Router, Shard, listed, standby_name

_NAMES = {"type": "list", "elements": "str", "default": []}
_HOOKS = ("before_promote", "after_promote", "fence")
MEMBER_VARIABLES: dict[str, dict[str, Any]] = {
    "shard": {"type": "str", "required": True},
    "address": {"type": "str"},
    "port": {"type": "int", "default": 5432},
    **{
        name: {"type": "str"}
        for name in ("zone", "data_dir", "bin_dir", "config_dir", "state_dir", "os_user", "service")
    },
    "promotable": {"type": "bool", "default": True},
    "follower": {"type": "bool", "default": False},
    "upstream": {"type": "str"},
    "priority": {"type": "int", "default": 100},
    "settings": {"type": "dict", "default": {}},
    "initdb_options": {"type": "raw"},
    "clone_command": {"type": "raw"},
    "replication_tls": {"type": "dict", "default": {}},
}
# Every member of a shard must agree on these.
SHARD_VARIABLES: dict[str, dict[str, Any]] = {
    "durability": {"type": "str", "choices": ["sync", "async"]},
    "acks": {"type": "int", "default": 1},
    "auto_failover": {"type": "bool", "default": True},
    "failover_policy": {"type": "str", "choices": ["proven", "corroborated"], "default": "proven"},
    "grace_seconds": {"type": "float", "default": 30},
    "cooldown_seconds": {"type": "float", "default": 300},
    "idle_slot_mb": {"type": "int"},
    "waive": _NAMES,
    "exclude_slots": _NAMES,
    "require_slots": {"type": "bool", "default": False},
    **{f"{hook}_hook": {"type": "raw"} for hook in _HOOKS},
    "hook_seconds": {"type": "float", "default": 30},
    "admin_tls": {"type": "dict", "default": {}},
    "admin_networks": _NAMES,
    "replication_networks": _NAMES,
    "guard": {"type": "bool"},
    "guard_seconds": {"type": "float", "default": 10},
    "write_port": {"type": "int"},
    "read_port": {"type": "int"},
    "read_lag_seconds": {"type": "float", "default": 10},
    "router_tls": {"type": "dict", "default": {}},
    "router_networks": _NAMES,
}
ROUTER_VARIABLES: dict[str, dict[str, Any]] = {
    "router": {"type": "str", "choices": ["haproxy", "pgbouncer"], "required": True},
    "address": {"type": "str"},
    "router_shards": {"type": "list", "elements": "str"},
    "router_listen": {"type": "str", "default": "*"},
    "router_connections": {"type": "int", "default": 2000},
    "router_dir": {"type": "str"},
    "router_user": {"type": "str"},
    "pgbouncer_users": {"type": "raw"},
    "pgbouncer_settings": {"type": "dict", "default": {}},
}
PASSWORDS = ("admin_password", "replication_password")
RUN_VARIABLES = (
    "hosts",
    "control_host",
    "candidate",
    "accept_data_loss",
    "allow_degraded",
    "allow_restart",
    "watch_seconds",
    "timeout_seconds",
    "report_file",
    "metrics_file",
    *(f"bastion_{name}" for name in ("user", "command", "arguments", "dir", "environment", "state")),
    "rebuild_members",
    "rebuild_from",
    "discard_data",
    "switchover_seconds",
    "allow_stall",
    "give_up_slots",
    "release_slots",
    "retire_members",
    "declare_primary",
    "pause_reason",
    "pause_seconds",
    "restart_tasks",
    "restart_older_than",
    "member",
    "plain_user",
)
KNOWN = frozenset(
    f"pgha_{name}" for name in (*MEMBER_VARIABLES, *SHARD_VARIABLES, *ROUTER_VARIABLES, *PASSWORDS, *RUN_VARIABLES)
)
_RANGES = {
    "port": (1, 65535),
    "acks": (1, MOST_MEMBERS - 1),
    "guard_seconds": (5, 600),
    "write_port": (1024, 65535),
    "read_port": (1024, 65535),
    "read_lag_seconds": (2, 86400),
}

_TLS_OPTIONS = re.compile(r"ssl(mode|rootcert|cert|key|crl|crldir|sni|_min_protocol_version)|channel_binding")
_VALIDATOR = ArgumentSpecValidator(
    {f"pgha_{name}": spec for name, spec in {**MEMBER_VARIABLES, **SHARD_VARIABLES}.items()}
)


@dataclass(frozen=True)
class HostReading:
    values: dict[str, Any]  # Without the pgha_ prefix.
    errors: list[str]


def read_host(name: str, variables: Mapping[str, Any], default_address: str, building: bool) -> HostReading:
    """`variables` has the host's pgha_ variables. `building` is for playbooks that work on the hosts."""
    values, errors, well_typed = validate(_VALIDATOR, variables)
    values.update({password: variables.get(f"pgha_{password}") for password in PASSWORDS})
    if well_typed:
        values["address"] = values["address"] or default_address
        errors += _normalise(values, building)
    return HostReading(values, [f"{name}: {error.rstrip('.')}." for error in errors])


def validate(validator: ArgumentSpecValidator, variables: Mapping[str, Any]) -> tuple[dict[str, Any], list[str], bool]:
    """The values without their prefix, the errors, and whether each value is of its type."""
    errors = [_unknown(variable) for variable in variables if variable not in KNOWN]
    given = {
        variable: _trimmed(value)
        for variable, value in variables.items()
        if variable in validator.argument_spec and value is not None
    }
    result = validator.validate(given)
    values = {variable.removeprefix("pgha_"): value for variable, value in result.validated_parameters.items()}
    errors += [
        re.sub(r" is of type .*? convert to (\w+).*", r" is not a valid \1", text) for text in result.error_messages
    ]
    errors += [
        f"pgha_{name} ends in a comment, which Ansible keeps in a :vars section. Put it on a line of its own"
        for name, value in values.items()
        if validator.argument_spec[f"pgha_{name}"]["type"] == "str" and re.search(r"\s[#;]", str(value))
    ]
    return values, errors, not result.error_messages


def is_address(text: str) -> bool:
    return bool(re.fullmatch(r"[\w.:%-]+", text))


def is_password(value: Any) -> bool:
    return not isinstance(value, (bool, float, list, dict)) and not re.search(r"[\0\r\n]", str(value))


def _trimmed(value: Any) -> Any:
    return value.strip() if isinstance(value, str) else value


def _unknown(variable: str) -> str:
    close = difflib.get_close_matches(variable, KNOWN, n=1, cutoff=0.8)
    return f"{variable} is not a variable of this collection" + (f"; did you mean {close[0]}" if close else "")


def as_text(value: Any) -> str:
    return {True: "on", False: "off"}[value] if isinstance(value, bool) else str(value)


def _normalise(values: dict[str, Any], building: bool) -> list[str]:
    errors = []
    values["zone"] = values["zone"] or None
    for name in ("waive", "exclude_slots", "admin_networks", "replication_networks", "router_networks"):
        values[name] = [item.strip() for item in values[name] if item.strip()]
    for name in ("settings", "admin_tls", "replication_tls", "router_tls"):
        values[name] = {str(key).lower(): as_text(value) for key, value in values[name].items()}
    for name in ("initdb_options", "clone_command", *(f"{hook}_hook" for hook in _HOOKS)):
        words = values[name] or []
        try:
            values[name] = list(map(str, words)) if isinstance(words, list) else shlex.split(str(words))
        except ValueError as error:
            errors.append(f"pgha_{name} cannot be split into words: {error}")
    for name, (low, high) in _RANGES.items():
        if values[name] is not None and (isinstance(values[name], bool) or not low <= values[name] <= high):
            errors.append(f"pgha_{name} is {values[name]}, and must be from {low} to {high}")
    errors += [
        f"pgha_{name} is negative"
        for name in ("grace_seconds", "cooldown_seconds", "idle_slot_mb")
        if (values[name] or 0) < 0
    ]
    if values["read_port"] and values["write_port"] in (None, values["read_port"]):
        errors.append("pgha_read_port needs a pgha_write_port that differs from it")
    if not values["shard"]:
        errors.append("pgha_shard is empty")
    if not is_address(values["address"]):
        errors.append(f"'{values['address']}' is not a host name or an IP address; set pgha_address")
    for name in ("data_dir", "bin_dir", "config_dir", "state_dir"):
        if values[name] is not None and not values[name].startswith("/"):
            errors.append(f"pgha_{name} must be an absolute path")
    for name in PASSWORDS[: 2 if building else 1]:
        password = values[name]
        if password is None or password == "":
            errors.append(f"pgha_{name} is not set")
        elif not is_password(password):
            errors.append(f"pgha_{name} must be one line of text; put it in quotes")
        else:
            values[name] = str(password)
    for name in ("admin_tls", "replication_tls", "router_tls"):
        errors += [f"pgha_{name} cannot take {key}" for key in values[name] if not _TLS_OPTIONS.fullmatch(key)]
    for key, value in values["settings"].items():
        if key in RESERVED_SETTINGS or key.startswith("pgha.") or not re.fullmatch(r"[\w.]+", key) or "\n" in value:
            errors.append(f"pgha_settings cannot set {key}")
    if building and not values["admin_networks"]:
        errors.append("pgha_admin_networks is not set")
    for name in ("admin_networks", "replication_networks", "router_networks"):
        try:
            values[name] = [str(ipaddress.ip_network(network, strict=False)) for network in values[name]]
        except ValueError as error:
            errors.append(f"pgha_{name}: {error}")
    return errors


def shard_errors(hosts: Mapping[str, HostReading]) -> list[str]:
    errors = [error for reading in hosts.values() for error in reading.errors]
    if errors:
        return errors
    if len(hosts) > MOST_MEMBERS:
        return [f"A shard can have {MOST_MEMBERS} members, and this one has {len(hosts)}."]
    for variable in (*SHARD_VARIABLES, *PASSWORDS):
        groups = _grouped({name: str(reading.values[variable]) for name, reading in hosts.items()})
        if len(groups) > 1:
            sides = " against ".join(map(listed, groups.values()))
            errors.append(f"pgha_{variable} must be the same for the whole shard, and differs: {sides}.")
    for standby, names in _grouped({name: standby_name(name) for name in hosts}).items():
        if len(names) > 1:
            errors.append(f"{listed(names)} would all be called {standby} in PostgreSQL; rename one.")
    electorate = [name for name, reading in hosts.items() if not reading.values["follower"]]
    errors += _upstream_errors(hosts) if electorate else ["Every member has pgha_follower, so none can be the primary."]
    zoneless = [name for name in electorate if hosts[name].values["zone"] is None]
    if 0 < len(zoneless) < len(electorate):
        errors.append(f"pgha_zone is set on some members, and not on {listed(zoneless)}.")
    return errors


def _upstream_errors(hosts: Mapping[str, HostReading]) -> list[str]:
    upstreams = {name: reading.values["upstream"] for name, reading in hosts.items() if reading.values["upstream"]}
    errors = [f"{name}: pgha_upstream needs pgha_follower." for name in upstreams if not hosts[name].values["follower"]]
    errors += [
        f"{name}: pgha_upstream names {up}, which is not in the shard."
        for name, up in upstreams.items()
        if up not in hosts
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
            own["promotable"] and not own["follower"],
            own["priority"],
            own["follower"],
            own["upstream"] or None,
        )
        for host, own in ((host, reading.values) for host, reading in hosts.items())
    }
    shared = next(iter(hosts.values())).values
    fields = {key: shared[key] for key in SHARD_VARIABLES if key in Shard.__dataclass_fields__}
    hooks = {hook: tuple(shared[f"{hook}_hook"]) for hook in _HOOKS if shared[f"{hook}_hook"]}
    return Shard(name, members, hooks=hooks, routers=routers, request=request, **fields)
