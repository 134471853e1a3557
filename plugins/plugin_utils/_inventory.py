"""Reading and checking one host's variables."""

from __future__ import annotations

import ipaddress
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..module_utils._decisions.setup.hba import why_not_a_line
from ..module_utils._decisions.setup.plan import RESERVED_SETTINGS
from ._table import Table
from ._variables import HOOKS, MEMBER_VARIABLES, PASSWORDS, SHARD_VARIABLES

_TLS_OPTIONS = re.compile(r"ssl(mode|rootcert|cert|key|crl|crldir|sni|_min_protocol_version)|channel_binding")
LENIENT_PLAYBOOKS = ("failover", "watch")
# Without these a shard cannot be reached, or would fail over where its user has said that it must not.
ESSENTIAL = frozenset(
    f"pgha_{name}"
    for name in ("shard", "address", "port", "admin_password", "admin_tls", "before_promote_hook", "fence_hook")
)
_TABLE = Table({**MEMBER_VARIABLES, **SHARD_VARIABLES})


@dataclass(frozen=True)
class HostReading:
    values: dict[str, Any]  # Without the pgha_ prefix.
    errors: list[str]
    warnings: tuple[str, ...] = ()  # Of the variables that were left out.


def read_host(name: str, variables: Mapping[str, Any], default_address: str, building: bool) -> HostReading:
    """`variables` has the host's pgha_ variables. `building` is for playbooks that work on the hosts."""
    if variables.get("pgha_heal", "") is None:
        variables = {**variables, "pgha_heal": "none"}  # As an INI file has it for None.
    values, errors, well_typed = _TABLE.read(variables)
    values.update({password: variables.get(f"pgha_{password}") for password in PASSWORDS})
    if well_typed:
        values["address"] = values["address"] or default_address
        errors += _normalise(values, building)
    return HostReading(values, [f"{name}: {error.rstrip('.')}." for error in errors])


def read_leniently(name: str, variables: Mapping[str, Any], default_address: str) -> HostReading:
    """The record has the shard's policy, so a failover needs only what finds the members and logs in to them."""
    reading, warnings = read_host(name, variables, default_address, building=False), list[str]()
    while wrong := {word for error in reading.errors for word in _blamed(error)} & set(variables) - ESSENTIAL:
        warnings += reading.errors
        variables = {variable: value for variable, value in variables.items() if variable not in wrong}
        reading = read_host(name, variables, default_address, building=False)
    return replace(reading, warnings=tuple(dict.fromkeys(warnings)))


def _blamed(error: str) -> list[str]:
    """Each error names its variable first."""
    return re.findall(r"pgha_\w*", error.partition(": ")[2])[:1]


def is_address(text: str) -> bool:
    return bool(re.fullmatch(r"[\w.:%-]+", text))


def is_password(value: Any) -> bool:
    return not isinstance(value, (bool, float, list, dict)) and not re.search(r"[\0\r\n]", str(value))


def as_text(value: Any) -> str:
    return {True: "on", False: "off"}[value] if isinstance(value, bool) else str(value)


def _normalise(values: dict[str, Any], building: bool) -> list[str]:
    errors = []
    values["zone"], values["site"] = values["zone"] or None, values["site"] or None
    for name in ("waive", "exclude_slots", "admin_networks", "replication_networks", "router_networks"):
        values[name] = [item.strip() for item in values[name] if item.strip()]
    for name in ("settings", "admin_tls", "replication_tls", "router_tls"):
        values[name] = {str(key).lower(): as_text(value) for key, value in values[name].items()}
    for name in ("initdb_options", "clone_command", *(f"{hook}_hook" for hook in HOOKS)):
        words = values[name] or []
        try:
            values[name] = list(map(str, words)) if isinstance(words, list) else shlex.split(str(words))
        except ValueError as error:
            errors.append(f"pgha_{name} cannot be split into words: {error}")
    # A line may have commas, at which Ansible would split a text that it is to take for a list.
    lines = values["hba"] if isinstance(values["hba"], list) else str(values["hba"] or "").splitlines()
    values["hba"] = [text for line in lines if (text := line.strip() if isinstance(line, str) else line)]
    errors += [
        f"pgha_hba: its entry {number} {why}"
        for number, line in enumerate(values["hba"], 1)
        if (why := why_not_a_line(line))
    ]
    if values["read_port"] and values["write_port"] in (None, values["read_port"]):
        errors.append("pgha_read_port needs a pgha_write_port that differs from it")
    if values["witness"] and values["follower"]:
        errors.append("pgha_follower and pgha_witness cannot both be true")
    if (values["min_acks"] or 0) > values["acks"]:
        errors.append(f"pgha_min_acks is {values['min_acks']}, which is more than pgha_acks")
    if values["health_port"] == values["port"]:
        errors.append("pgha_health_port must differ from pgha_port")
    if not values["shard"]:
        errors.append("pgha_shard is empty")
    if not is_address(values["address"]):
        errors.append(f"'{values['address']}' is not a host name or an IP address; set pgha_address")
    for name in ("data_dir", "bin_dir", "config_dir", "state_dir", "templates_dir"):
        if values[name] is not None and not values[name].startswith("/"):
            errors.append(f"pgha_{name} must be an absolute path")
    for name in list(PASSWORDS)[: 2 if building else 1]:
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
