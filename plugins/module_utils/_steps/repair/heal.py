"""The shard's part in heal. Each step does what the last one has left, as far as pgha_heal allows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Optional

from ..._decisions.failover.followers import feeder, is_fed
from ..._decisions.host_work import Group, Order
from ..._decisions.member_state import Contact, MemberStates
from ..._decisions.names import GUARD_SESSION, checks_session
from ..._decisions.record import Record
from ..._decisions.repair import healing
from ..._decisions.repair.healing import CANNOT_REWIND, HostHealth
from ..._decisions.repair.starting import rivals_on_hosts, safe_to_start, why_not_started
from ..._decisions.verdict import Verdict
from ..context import Context
from ..failover.fence import send_to_fence
from ..look import look_and_report, look_at_running, look_once, report
from ..passes import converge
from ..state import ShardRun
from .bring_back import admit_returned, order_to_start, send_to_repair

_PROGRESS_SECONDS = 3.0


def survey(ctx: Context) -> None:
    """Choose the hosts to examine. A shard that is well costs one look."""
    look_once(ctx)
    record, _seen, intent = ctx.looked()
    paused = record and record.paused(ctx.state.attempt.finding.now)
    if ctx.looked().alive and intent.chores and not paused:
        converge(ctx, ctx.shard.request.timeout_seconds)
        look_once(ctx)
    report(ctx)
    if not paused and intent.held not in (Verdict.INVALID, Verdict.UNMANAGED):
        may_repair = ctx.looked().alive and ctx.shard.heals("rejoin")
        orders = {
            name: Order(thorough=may_repair, instead=ctx.shard.command("rebuild", limit=[name]))
            for name in _to_examine(ctx)
        }
        ctx.state.send(Group.MEMBERS, orders)


def _to_examine(ctx: Context) -> list[str]:
    record, seen, _intent = ctx.looked()
    if record is None or not ctx.looked().alive:
        # Only their disks can tell then who is the primary.
        return list(ctx.shard.members) if any(member.contact is Contact.DOWN for member in seen.values()) else []
    guarded = [name for name in (record.primary, *record.all_replicas) if record.guard.seconds]
    expected = [(name, GUARD_SESSION) for name in guarded]
    expected += [(name, checks_session(name)) for name in record.serving if name in ctx.shard.health_ports]
    sessions = ctx.each({name for name, _session in expected}, lambda name: ctx.servers[name].helpers())[0]
    ctx.state.unguarded = tuple({name for name, session in expected if session not in sessions.get(name, [session])})
    standbys = set(record.roster) - {record.primary} - record.rests(ctx.state.attempt.finding.now)
    ailing = {
        name for name in standbys if name in record.kept_out or seen[name].outgrown or not is_fed(record, seen, name)
    }
    return sorted({*ailing, *ctx.state.unguarded})


def start_standbys(ctx: Context) -> None:
    state = ctx.state
    if not (state.health and (record := _record(ctx))):
        return
    for name, host in list(state.health.items()):
        if reason := healing.why_left_alone(host) if name not in state.unguarded else None:
            state.outcomes[name] = reason
    seen, alive = ctx.looked().seen, ctx.looked().alive
    state.attempt = replace(state.attempt, record=record)
    send_to_fence(ctx)
    due = [name for name in state.due.get(Group.TEARDOWN.value, ()) if name in state.health]
    state.due[Group.TEARDOWN.value] = tuple(due)
    if not ctx.shard.heals("start"):
        return
    others = rivals_on_hosts(record, seen, state.timelines_on_disk)
    names = safe_to_start(record, seen, others, healing.to_start(record, seen, _workable(ctx)))
    primary = ctx.shard.members[record.primary].endpoint if alive else None
    order = replace(order_to_start(record, seen), primary=primary, healing=state.run)
    state.send(Group.STANDBYS, dict.fromkeys(names, order))
    state.outcomes.update({name: "It had crashed, so heal starts it." for name in names if state.health[name].crashed})
    state.chosen = (*names, *set(state.unguarded) & set(state.health) - set(names))


def start_primary(ctx: Context) -> None:
    state, hosts = ctx.state, _workable(ctx)
    if not (any(host.crashed for host in hosts.values()) and ctx.shard.heals("start") and (record := _record(ctx))):
        return
    _found, seen, intent = ctx.looked()
    if not (record.primary in hosts and hosts[record.primary].crashed):
        return
    if rivals_on_hosts(record, seen, state.timelines_on_disk):
        return
    holders = {name for name, host in state.health.items() if host.record} | {
        name for name in seen if seen[name].admitted
    }
    if healing.may_start_primary(ctx.shard, record, seen, intent.condition, holders, hosts[record.primary].now):
        state.send(Group.PRIMARY, {record.primary: Order(record.system_id, as_primary=True, healing=state.run)})
        state.chosen += (record.primary,)
        state.outcomes[record.primary] = "It had crashed, and no failover would have replaced it, so heal starts it."


def rewind(ctx: Context) -> None:
    if not (running := _running(ctx, "rejoin")):
        return
    (record, seen), hosts = running, _workable(ctx)
    names = [name for name in _broken(ctx, record, seen) if healing.can_rewind(name, record, hosts[name])]
    _send(ctx, record, seen, _with_room(ctx, {name: hosts[name].no_room for name in names}, "rejoin"), clone=False)


def choose_clones(ctx: Context) -> None:
    state = ctx.state
    unrewound = [name for name, failure in state.failures.items() if failure.startswith(CANNOT_REWIND)]
    if not (running := _running(ctx, "rebuild")):
        return
    for name in unrewound:
        ctx.say(f"{name}: {state.failures.pop(name).partition('. Run `')[0]}. It gets a clone.")
    (record, seen), hosts = running, _workable(ctx)
    names = {name for name in _broken(ctx, record, seen) if not healing.can_rewind(name, record, hosts[name])}
    names |= {*unrewound, *_left_behind(ctx, record, seen, set(hosts) - names)}
    state.chosen = tuple(name for name in state.chosen if name not in names)
    state.to_clone = tuple(_with_room(ctx, {name: hosts[name].no_room_to_clone for name in sorted(names)}, "rebuild"))


def ration(states: Sequence[ShardRun]) -> None:
    wanted = {state.shard.name: state.to_clone for state in states}
    cloning = [state.shard.name for state in states for host in state.health.values() if host.cloning]
    granted = healing.ration_clones(
        wanted, cloning, max((state.shard.request.heal_clones for state in states), default=0)
    )
    for state in states:
        now = tuple(name for name in state.to_clone if name == granted.get(state.shard.name))
        state.outcomes.update(dict.fromkeys(set(state.to_clone) - set(now), "Its clone waits for others to end."))
        state.to_clone = now


def clone(ctx: Context) -> None:
    if ctx.state.to_clone and (running := look_at_running(ctx)):
        _send(ctx, *running, ctx.state.to_clone, clone=True)


def finish(ctx: Context) -> None:
    state = ctx.state
    if not state.health:
        return
    record = state.attempt.record
    state.chosen = tuple(name for name in state.chosen if not (record and name == record.primary))
    if not ctx.check_mode and look_at_running(ctx):
        admit_returned(ctx)
    else:
        look_and_report(ctx)
    record, seen, _intent = ctx.looked()
    if record and (others := rivals_on_hosts(record, seen, state.timelines_on_disk) - set(state.reachable)):
        state.exclude(Verdict.REFUSED, why_not_started(ctx.shard, record, seen, others))


def _record(ctx: Context) -> Optional[Record]:
    """The newest that the members or their disks have, after a fresh look. None if heal must leave the shard alone."""
    look_once(ctx)
    hosts = ctx.state.health.values()
    records = filter(None, (ctx.looked().record, *(host.record for host in hosts)))
    record = max(records, key=lambda each: each.order, default=None)
    if record is None or record.absent_from(ctx.shard) or record.paused(min(host.now for host in hosts)):
        return None
    if ctx.looked().intent.held is Verdict.INVALID or (ctx.looked().record or record).system_id != record.system_id:
        return None
    ctx.remember(record)
    return record


def _running(ctx: Context, level: str) -> Optional[tuple[Record, MemberStates]]:
    if (
        not (_workable(ctx) or ctx.state.failures)
        or not ctx.shard.heals(level)
        or not (running := look_at_running(ctx))
    ):
        return None
    if ctx.state.chosen and not ctx.check_mode:
        converge(ctx, ctx.shard.request.timeout_seconds)
        running = look_at_running(ctx)
    if not running or running[0].paused(ctx.state.attempt.finding.now):
        return None
    return None if rivals_on_hosts(*running, ctx.state.timelines_on_disk) else running


def _workable(ctx: Context) -> dict[str, HostHealth]:
    state = ctx.state
    return {
        name: host
        for name, host in state.health.items()
        if name not in state.failures and not healing.why_left_alone(host)
    }


def _broken(ctx: Context, record: Record, seen: MemberStates) -> list[str]:
    """Not those that this run has brought back already."""
    state, hosts = ctx.state, _workable(ctx)
    done = set(state.chosen) & record.returning
    names = (name for name in sorted(set(hosts) & set(record.roster) - done) if name != record.primary)
    return [name for name in names if healing.is_broken(name, record, seen, hosts[name], state.stuck)]


def _left_behind(ctx: Context, record: Record, seen: MemberStates, names: Iterable[str]) -> set[str]:
    """Standbys that need WAL which their source no longer has, and that get none from an archive either."""
    sources = {
        name: feeder(ctx.shard, record, seen, name)
        for name in names
        if name in record.roster and seen[name].standby and not (is_fed(record, seen, name) or seen[name].replay_paused)
    }
    audits = ctx.each(set(sources.values()), lambda name: ctx.servers[name].audit())[0]
    behind = {name for name, source in sources.items() if source in audits and seen[name].lsn < audits[source].wal_from}
    if behind:
        ctx.sleep(_PROGRESS_SECONDS)
    later = ctx.look_again(behind)
    return {name for name in behind if later[name].ok and later[name].replayed == seen[name].replayed}


def _with_room(ctx: Context, shortages: dict[str, str], playbook: str) -> list[str]:
    for name, shortage in shortages.items():
        if shortage:
            by_hand = ctx.shard.command(playbook, limit=[name])
            ctx.state.failures[name] = f"{shortage}, so heal stops here. Delete old evidence, or run {by_hand}."
    return [name for name, shortage in shortages.items() if not shortage]


def _send(ctx: Context, record: Record, seen: MemberStates, names: Sequence[str], clone: bool) -> None:
    state = ctx.state
    send_to_repair(ctx, record, seen, names, clone)
    state.orders.update({name: replace(state.orders.get(name, Order()), healing=state.run) for name in names})
    state.chosen = (*state.chosen, *(name for name in names if name not in state.chosen))
