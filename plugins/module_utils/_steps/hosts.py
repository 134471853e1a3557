"""Between the steps and the tasks on the hosts: who is due, and what came of it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Optional, TypeVar

from .._codec import from_plain
from .._decisions.host_work import Group, Order
from .._decisions.member_state import Leftovers
from .._decisions.repair.healing import HostHealth
from .._decisions.report.report import with_problems
from .._decisions.setup.plan import HostFacts
from .._decisions.shard import Shard
from .state import ShardRun

T = TypeVar("T")


def planned(state: ShardRun, plan: Callable[[Shard, Mapping[str, HostFacts], Mapping[str, str]], T]) -> T:
    """A plan's refusal names the hosts that could not be examined, so the report need not name them again."""
    failures, state.failures = state.failures, {}
    result = plan(
        state.shard, {name: state.facts[name] for name in state.shard.members if name in state.facts}, failures
    )
    state.failures = failures
    return result


def hosts_due(state: ShardRun, group: Group) -> list[str]:
    """A host that has failed gets no more work."""
    if state.excluded or (state.all_or_none and state.failures):
        return []
    names = _guards(state, group) if group in (Group.GUARDS, Group.UNNEEDED_GUARDS) else state.due.get(group.value, ())
    return [name for name in names if name not in state.failures]


def _is_guarded(state: ShardRun, name: str) -> bool:
    """A guard is removed only once the record has ceased to count on it."""
    record = state.attempt.record
    wanted = state.shard.wanted_guard.seconds or (record and record.guard.seconds)
    return bool(wanted) and name in state.governed.data_voters and not (record and record.leaving)


def _health_port(state: ShardRun, name: str) -> Optional[int]:
    record = state.attempt.record
    return None if record and record.leaving else state.shard.health_ports.get(name)


def _guards(state: ShardRun, group: Group) -> tuple[str, ...]:
    """The health checks come and go with the same tasks."""
    if group is Group.GUARDS:
        return tuple(name for name in state.chosen if _is_guarded(state, name) or _health_port(state, name))
    return tuple(
        name
        for name, host in state.facts.items()
        if (host.guarded and not _is_guarded(state, name)) or (host.answers_checks and not _health_port(state, name))
    )


def order_for(state: ShardRun, name: str) -> Order:
    """Only setup gives a host another patience than the recorded one."""
    shard, record = state.governed, state.newest
    setting_up = shard.request.playbook == "setup"
    return replace(
        state.orders.get(name, Order()),
        itself={name: (state.shard if setting_up else shard).members[name].endpoint},
        peers={peer: member.endpoint for peer, member in shard.electorate.items() if peer != name},
        guarded=_is_guarded(state, name),
        health_port=_health_port(state, name),
        seeks_patroni=setting_up,
        witness=name in shard.witnesses,
        witnesses=tuple(sorted(shard.witnesses)),
        dead_after_seconds=record.dead_after_seconds if record and not setting_up else state.shard.dead_after_seconds,
    )


def note_result(state: ShardRun, name: str, result: Mapping[str, Any], essential: bool) -> None:
    if result.get("failed"):
        # A host's first failure is the cause of its later ones.
        (state.failures if essential else state.outcomes).setdefault(name, result["msg"])
        return
    state.changes += bool(result.get("changed"))
    if result.get("stuck"):
        state.stuck += (name,)
    if result.get("summary"):
        state.outcomes[name] = result["summary"]
    if (found := tuple(f"{name}: {text}" for text in result.get("findings", ()))) and (report := state.report):
        state.report = with_problems(report, found)
    if result.get("leftovers"):
        state.leftovers = from_plain(Leftovers, result["leftovers"])
    if result.get("ongoing"):
        state.chosen = tuple(other for other in state.chosen if other != name)
    if "health" in result:
        state.health[name] = from_plain(HostHealth, result["health"])
    if "facts" in result:
        state.facts[name] = from_plain(HostFacts, result["facts"])
