"""The scope module: it needs the inventory, so it runs on the controller."""

from __future__ import annotations

import getpass
import io
import secrets
import socket
import sys
from collections import defaultdict
from typing import Any

from ansible.utils.display import Display

from ..module_utils._decisions.names import listed
from ..module_utils._decisions.shard import Request, Shard
from ..module_utils._decisions.verdict import Verdict
from ..module_utils._shard_module import BadArguments, dump_passes

# Ansible compiles a collection's files at every import. Loaded here, in its main process, they are compiled once.
from ..module_utils._steps import passes as _passes  # noqa: F401
from ..module_utils._steps.state import Pass
from ..plugin_utils._action import Action
from ..plugin_utils._inventory import HostReading
from ..plugin_utils._rendering import as_document, write_report
from ..plugin_utils._routers import assign_routers
from ..plugin_utils._shards import build_shard, endpoint_clashes, shard_errors

_NAMES = {"type": "list", "elements": "str", "default": []}
_SPEC = {
    "members": {"type": "list", "elements": "str", "required": True},
    "selected": {"type": "list", "elements": "str", "required": True},
    "routers": {"type": "list", "elements": "str", "default": []},
    "host_work": {"type": "bool", "default": False},
    "candidate": _NAMES,
    "accept_data_loss": _NAMES,
    "allow_degraded": _NAMES,
    "rebuild_members": _NAMES,
    "rebuild_from": _NAMES,
    "discard_data": _NAMES,
    "allow_stall": _NAMES,
    "give_up_slots": _NAMES,
    "release_slots": _NAMES,
    "retire_members": _NAMES,
    "declare_primary": _NAMES,
    "allow_old_passwords": _NAMES,
    "backup_taken": _NAMES,
    "must_be_aimed": {"type": "bool", "default": False},
    "report_file": {"type": "path"},
}
_REACH = {"pgha_hosts": "pgha", "pgha_control_host": "localhost"}
_SHARDS_NAMED = 20

# Ansible never flushes, so a watch's events would wait in a buffer when it writes to a file or a pipe.
# Its main process does the writing, and of the collection's actions loads this one first.
if isinstance(sys.stdout, io.TextIOWrapper):
    sys.stdout.reconfigure(line_buffering=True)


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
        readings = {str(name): self.read_member(name, params["host_work"]) for name in params["members"]}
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
        routers = assign_routers(
            {str(name): self.read_router(name) for name in params["routers"]},
            {name: next(iter(hosts.values())).values for name, hosts in shards.items()},
        )
        run, operator = secrets.token_hex(6), self._operator()
        passes = []
        for name, hosts in chosen.items():
            errors = shard_errors(hosts)
            shard = (
                Shard(name or "(no shard)", {}) if errors else build_shard(name, hosts, routers[name], requests[name])
            )
            passes.append(Pass(shard, run, operator))
            if errors:
                passes[-1].exclude(Verdict.INVALID, " ".join(dict.fromkeys(errors)) + " Correct the inventory.")
        names = [f"{name or '(no shard)'} ({', '.join(hosts)})" for name, hosts in chosen.items()]
        more = f"; and {len(names) - _SHARDS_NAMED} more" if len(names) > _SHARDS_NAMED else ""
        Display().display(f"Scope: {len(chosen)} of {len(shards)} shards: {'; '.join(names[:_SHARDS_NAMED])}{more}")
        if in_scope := {router for name in chosen for router in routers[name]}:
            Display().display(f"Their routers: {listed(in_scope)}")
        errands = [{"name": name} for state in passes for name in state.shard.members]
        return {"changed": False, "shards": dump_passes(passes), "errands": errands}, passes

    def _requests(self, params: dict[str, Any], chosen: dict[str, dict[str, HostReading]]) -> dict[str, Request]:
        named = {
            option: {word.strip() for word in params[option]} - {""} for option in _SPEC if _SPEC[option] is _NAMES
        }
        for option in ("accept_data_loss", "allow_degraded", "allow_stall", "allow_old_passwords", "backup_taken"):
            if unknown := named[option] - set(chosen):
                raise BadArguments(
                    f"pgha_{option} takes the names of shards, and {listed(unknown)} is not one in this run's scope. "
                    f"For example: -e pgha_{option}={next(iter(chosen), 'orders')}"
                )
        in_scope = {name for hosts in chosen.values() for name in hosts}
        for option in ("candidate", "rebuild_from", "declare_primary", "rebuild_members", "discard_data"):
            allowed = in_scope & set(params["selected"]) if option in ("rebuild_members", "discard_data") else in_scope
            if unknown := named[option] - allowed:
                raise BadArguments(f"pgha_{option} names {listed(unknown)}, which is not a member in this run's scope.")
        # One that the inventory no longer has is looked for in the records.
        strangers = named["retire_members"] - set(params["members"])
        if outside := named["retire_members"] - strangers - in_scope:
            raise BadArguments(f"pgha_retire_members names {listed(outside)}, which is not in this run's scope.")
        if params["must_be_aimed"] and not named["candidate"] and in_scope <= set(params["selected"]):
            raise BadArguments(
                "Say where the primary should go: -e pgha_candidate=MEMBER, or --limit HOSTS to move it off those "
                "hosts. A run that covers whole shards switches none."
            )
        sources = tuple(map(str, self.variables.get("ansible_inventory_sources", ())))
        values = {name: str(self._templar.template(self.variables.get(name, usual))) for name, usual in _REACH.items()}
        reach = {name: value for name, value in values.items() if value != _REACH[name]}
        selected, requests = set(params["selected"]), {}
        for name, hosts in chosen.items():
            for option in ("candidate", "declare_primary"):
                if len(several := named[option] & set(hosts)) > 1:
                    raise BadArguments(f"pgha_{option} names {listed(several)}, which are all in shard {name}.")
            requests[name] = Request(
                candidate=min(named["candidate"] & set(hosts), default=None),
                declare_primary=min(named["declare_primary"] & set(hosts), default=None),
                retire=tuple(sorted(named["retire_members"] & set(hosts) | strangers)),
                accept_data_loss=name in named["accept_data_loss"],
                allow_degraded=name in named["allow_degraded"],
                rebuild=tuple(host for host in hosts if host in named["rebuild_members"]),
                rebuild_from=min(named["rebuild_from"] & set(hosts), default=None),
                discard=tuple(host for host in hosts if host in named["discard_data"]),
                allow_stall=name in named["allow_stall"],
                allow_old_passwords=name in named["allow_old_passwords"],
                backup_taken=name in named["backup_taken"],
                give_up_slots=tuple(sorted(named["give_up_slots"])),
                release_slots=tuple(sorted(named["release_slots"])),
                selected=tuple(host for host in hosts if host in selected),
                inventory_sources=sources,
                reach=reach,
            )
        return requests

    def _operator(self) -> str:
        return f"{self.variables.get('awx_user_name') or getpass.getuser()}@{socket.gethostname()}"
