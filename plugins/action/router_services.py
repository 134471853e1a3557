"""Fills in router_services' options from the run and the inventory, so that no password passes through a result."""

from __future__ import annotations

from typing import Any

from ..module_utils._codec import to_plain
from ..module_utils._decisions.daemons.routing import router_password
from ..module_utils._decisions.record import Record
from ..module_utils._decisions.shard import MOST_MEMBERS, Refusal
from ..module_utils._steps.hosts import note_result
from ..module_utils._steps.state import ShardRun
from ..plugin_utils import _store, _templates
from ..plugin_utils._remote import RemoteAction
from ..plugin_utils._routers import read_users, sharers


class ActionModule(RemoteAction):
    _requires_connection = True

    def perform(self) -> dict[str, Any]:
        name, run = self._task.args["name"], _store.current()
        states = {number: state for number in run.everything if not (state := _store.load(number)).excluded}
        self.prepare_connection()
        try:
            result = self.execute(self._arguments(name, list(states.values())))
        except Refusal as error:
            result = {"failed": True, "msg": str(error)}
        with _store.locked():
            served = {number: _store.load(number) for number in states if name in states[number].shard.routers}
            for state in served.values():
                note_result(state, name, result, essential=True)
            _store.save(run, list(served), list(served.values()))
        return result

    def _arguments(self, name: str, states: list[ShardRun]) -> dict[str, Any]:
        router = self.read_router(name)
        if router.errors:
            raise Refusal(" ".join(router.errors))
        values, shards, passwords = {**router.values, "name": name}, [], {}
        users = read_users(values.pop("pgbouncer_users"))
        for state in states:
            if name in state.shard.routers and (record := state.attempt.record):
                shards.append(self._shard(values, state, record))
                passwords[state.shard.name] = self._secrets(values, users, state)
        values["absent"] = [state.shard.name for state in states if name not in state.shard.routers]
        values["templates"] = _templates.units(
            self, name, values["templates_dir"], "agent", values["router"], "keepalived"
        )
        if values["vip"]:
            routers = {each: self.read_router(each) for each in self.variables["groups"]["pgha_routers"]}
            values["vip_peers"] = [routers[each].values["address"] for each in sharers(routers, name)]
            values["templates"]["vip"] = _templates.render(
                self, name, values["templates_dir"], "keepalived.conf.j2", vip_address=values["vip"]
            )
        return {"name": name, "values": {**values, "shards": to_plain(shards)}, "passwords": passwords}

    def _shard(self, router: dict[str, Any], state: ShardRun, record: Record) -> dict[str, Any]:
        shard, kind = state.shard, router["router"]
        ports = (("write", shard.write_port, 1), ("read", shard.read_port, MOST_MEMBERS))
        configuration = _templates.render(
            self,
            router["name"],
            router["templates_dir"],
            "haproxy.cfg.j2" if kind == "haproxy" else "pgbouncer.ini.j2",
            proxy_shard=shard.name,
            proxy_address=router["router_listen"],
            proxy_connections=router["router_connections"],
            proxy_listeners=[{"name": name, "port": port, "servers": servers} for name, port, servers in ports if port],
        )
        return {
            "name": shard.name,
            "router": router["name"],
            "kind": kind,
            "system_id": record.system_id,
            "members": {name: member.endpoint for name, member in state.governed.electorate.items()},
            "write_port": shard.write_port,
            "read_port": shard.read_port,
            "read_lag_seconds": shard.read_lag_seconds,
            "tls": self.read_member(next(iter(shard.members))).values["router_tls"],
            "pinned": [record.primary, *record.replicas] if record.leaving else [],
            "templates": {kind: configuration},
        }

    def _secrets(self, router: dict[str, Any], users: dict[str, str], state: ShardRun) -> dict[str, Any]:
        member = next(iter(state.shard.members))
        try:
            users = {
                **users,
                **read_users(self.variables_of(member, "pgha_pgbouncer_users").get("pgha_pgbouncer_users")),
            }
        except ValueError as error:
            raise Refusal(f"{member}: {error}.") from None
        if router["router"] == "pgbouncer" and not users and "auth_type" not in router["pgbouncer_settings"]:
            raise Refusal(f"Nobody could log in to shard {state.shard.name}. Set pgha_pgbouncer_users.")
        return {"password": router_password(self.password(member, "pgha_replication_password")), "users": users}
