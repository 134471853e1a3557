"""The scope module: it needs the inventory, so it runs on the controller."""

from __future__ import annotations

import getpass
import secrets
import socket
from collections import defaultdict
from typing import Any

from ansible.utils.display import Display

from ..module_utils._codec import to_plain
from ..module_utils._decisions.shard import Request, Shard, listed
from ..module_utils._decisions.verdict import Verdict
from ..module_utils._shard_module import BadArguments
from ..module_utils._steps.state import Pass
from ..plugin_utils._action import Action
from ..plugin_utils._inventory import PASSWORDS, HostReading, build_shard, endpoint_clashes, read_host, shard_errors
from ..plugin_utils._rendering import as_document, write_report

_NAMES = {"type": "list", "elements": "str", "default": []}
_SPEC = {
    "members": {"type": "list", "elements": "str", "required": True},
    "selected": {"type": "list", "elements": "str", "required": True},
    "host_work": {"type": "bool", "default": False},
    "candidate": _NAMES,
    "accept_data_loss": _NAMES,
    "allow_degraded": _NAMES,
    "report_file": {"type": "path"},
}
_LAYOUT = ("address", "port", "data_dir", "bin_dir", "config_dir", "state_dir", "os_user", "service")
_SHARDS_NAMED = 20


class ActionModule(Action):
    def perform(self) -> dict[str, Any]:
        params = self.validated(_SPEC)
        try:
            result, passes = self._scope(params)
        except BadArguments as error:
            write_report(params["report_file"], {"shards": {}, "error": str(error)})
            raise
        # A run that is killed must not leave the last run's report behind.
        write_report(params["report_file"], as_document(passes))
        return result

    def _scope(self, params: dict[str, Any]) -> tuple[dict[str, Any], list[Pass]]:
        readings = {str(name): self._read_host(name, params["host_work"]) for name in params["members"]}
        if not readings:
            raise BadArguments("The inventory has no members: put them in the group pgha, or set pgha_hosts.")
        for name, clash in endpoint_clashes(readings).items():
            readings[name].errors.append(clash)
        shards: dict[str, dict[str, HostReading]] = defaultdict(dict)
        for name, reading in readings.items():
            shards[str(reading.values.get("shard") or "")][name] = reading
        if "" in shards and params["host_work"]:
            raise BadArguments(" ".join(shard_errors(shards[""])))
        selected = set(params["selected"])
        chosen = {name: hosts for name, hosts in shards.items() if selected & set(hosts)}
        requests = self._requests(params, chosen)
        run, operator = secrets.token_hex(6), self._operator()
        passes = []
        for name, hosts in chosen.items():
            errors = shard_errors(hosts)
            shard = Shard(name or "(no shard)", {}) if errors else build_shard(name, hosts, requests[name])
            passes.append(Pass(shard, run, operator))
            if errors:
                passes[-1].exclude(Verdict.INVALID, " ".join(dict.fromkeys(errors)) + " Correct the inventory.")
        names = [f"{name or '(no shard)'} ({', '.join(hosts)})" for name, hosts in chosen.items()]
        more = f"; and {len(names) - _SHARDS_NAMED} more" if len(names) > _SHARDS_NAMED else ""
        Display().display(f"Scope: {len(chosen)} of {len(shards)} shards: {'; '.join(names[:_SHARDS_NAMED])}{more}")
        usable = [name for state in passes for name in state.shard.members]
        hosts_used = [_host_options(name, readings[name]) for name in usable]
        return {"changed": False, "shards": to_plain(passes), "hosts": to_plain(hosts_used)}, passes

    def _read_host(self, name: str, host_work: bool) -> HostReading:
        try:
            variables = self.variables_of(name, "pgha_")
            address = variables.get("pgha_address") or self.variables_of(name, "ansible_host").get("ansible_host")
        except BadArguments as error:
            return HostReading({"shard": self.variables_of(name, "pgha_shard").get("pgha_shard")}, [str(error)])
        return read_host(name, variables, str(address or name), host_work)

    def _requests(self, params: dict[str, Any], chosen: dict[str, dict[str, HostReading]]) -> dict[str, Request]:
        named = {
            option: {word.strip() for word in params[option]} - {""} for option in _SPEC if _SPEC[option] is _NAMES
        }
        for option in ("accept_data_loss", "allow_degraded"):
            if unknown := named[option] - set(chosen):
                raise BadArguments(
                    f"pgha_{option} takes the names of shards, and {listed(unknown)} is not one in this run's scope. "
                    f"For example: -e pgha_{option}={next(iter(chosen), 'orders')}"
                )
        if unknown := named["candidate"] - {name for hosts in chosen.values() for name in hosts}:
            raise BadArguments(f"pgha_candidate names {listed(unknown)}, which is not a member in this run's scope.")
        sources = tuple(map(str, self.variables.get("ansible_inventory_sources", ())))
        selected, requests = set(params["selected"]), {}
        for name, hosts in chosen.items():
            candidates = named["candidate"] & set(hosts)
            if len(candidates) > 1:
                raise BadArguments(f"pgha_candidate names {listed(candidates)}, which are all in shard {name}.")
            requests[name] = Request(
                candidate=min(candidates, default=None),
                accept_data_loss=name in named["accept_data_loss"],
                allow_degraded=name in named["allow_degraded"],
                selected=tuple(host for host in hosts if host in selected),
                inventory_sources=sources,
            )
        return requests

    def _operator(self) -> str:
        return f"{self.variables.get('awx_user_name') or getpass.getuser()}@{socket.gethostname()}"


def _host_options(name: str, reading: HostReading) -> dict[str, Any]:
    values = {key: value for key, value in reading.values.items() if key not in PASSWORDS}
    wanted = ("settings", "initdb_options", "admin_networks", "replication_networks", "admin_tls", "replication_tls")
    layout = {key: values[key] for key in _LAYOUT if values[key] is not None}
    return {"member": {"name": name, **layout}, **{key: values[key] for key in wanted}}
