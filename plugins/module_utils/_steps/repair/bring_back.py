"""The shard's part in rejoin and rebuild: choose the members, take them out of the rule, and admit them again."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import Optional

from ..._decisions.failover.disputes import commits
from ..._decisions.failover.followers import is_fed
from ..._decisions.failover.upkeep import Amendment
from ..._decisions.host_work import Group, Order, letting_in
from ..._decisions.member_state import Contact, MemberStates
from ..._decisions.names import listed
from ..._decisions.record import Record, Teardown
from ..._decisions.repair.choice import ailing, check_can_do_without, needs_restart, needs_rewind, why_no_rewind
from ..._decisions.repair.starting import rivals_on_hosts, why_not_started
from ..._decisions.verdict import Verdict
from ..context import Context
from ..daemons.signals import await_helpers
from ..failover.declare import declare_primary
from ..logical.verification import send_to_examine
from ..look import look_and_report, report, running_primary
from ..passes import await_admission, conclude, converge
from ..state import Stop

_CHECKPOINT_SECONDS = 3600
_RECONNECT_SECONDS = 2.0
_DECLARATION_SECONDS = 60.0


def choose_stopped(ctx: Context) -> None:
    """Their disks show whether one was promoted by hand. It may have taken commits, or fed logical consumers."""
    if ctx.shard.request.playbook == "retire" and not ctx.shard.request.retire_members:
        return
    seen = ctx.look()
    if any(member.logical for member in seen.values()) or not any(map(commits, seen.values())):
        stopped = (name for name in seen if seen[name].contact is Contact.DOWN and name not in ctx.shard.witnesses)
        ctx.state.send(Group.MEMBERS, dict.fromkeys(stopped, Order()))


def choose_ailing(ctx: Context) -> None:
    """Their hosts then start them (before a rewind), or check that they can be cloned."""
    clone = ctx.shard.request.playbook == "rebuild"
    state, asked = ctx.state, ctx.shard.request.rebuild_members if clone else ()
    if clone and (truth := ctx.shard.request.declare_primary):
        if not ctx.look()[truth].writable:
            promote = ctx.shard.declaring(truth)
            raise Stop(Verdict.REFUSED, f"{truth} must run, and be promoted. To promote it as it is: {promote}.")
        declare_primary(ctx, truth, _DECLARATION_SECONDS)
    record, seen = running_primary(ctx)
    if not ctx.shard.request.declare_primary and (others := rivals_on_hosts(record, seen, state.timelines_on_disk)):
        report(ctx)
        raise Stop(Verdict.REFUSED, why_not_started(ctx.shard, record, seen, others))
    # A host that could not be examined may be one to rebuild, and its own task says what else is wrong with it.
    state.failures = {}
    if clone:
        # A replica that is only reconnecting needs no clone.
        ctx.wait_until(lambda: set(ailing(ctx.shard, *running_primary(ctx))) <= record.kept_out, _RECONNECT_SECONDS)
        record, seen = running_primary(ctx)
    if record.primary in asked:
        switch = ctx.shard.command("switchover", limit=[record.primary])
        state.failures[record.primary] = f"It is the primary, which is never rebuilt. Run {switch} first."
    for name in set(asked) - set(record.roster):
        state.failures[name] = f"It is not part of the shard. Run {ctx.shard.command('setup')}."
    state.chosen = tuple(
        sorted({*ailing(ctx.shard, record, seen), *set(asked) & set(record.serving) - {record.primary}})
    )
    if clone:
        state.send(Group.STANDBYS, {name: _order_to_copy(ctx, record, seen, name) for name in state.chosen})
    else:
        primary, inside = ctx.shard.members[record.primary].endpoint, set(state.chosen) - record.kept_out
        down = [name for name in sorted(inside) if not seen[name].ok or needs_restart(seen[name], seen[record.primary])]
        state.send(Group.STANDBYS, dict.fromkeys(down, replace(order_to_start(record, seen), primary=primary)))
    send_to_examine(ctx, record, seen)


def order_to_start(record: Record, seen: MemberStates) -> Order:
    primary = seen[record.primary]
    return Order(record.system_id, capacity=primary.capacity, timelines=primary.timelines if primary.writable else ())


def take_out(ctx: Context) -> None:
    """Their hosts then rewind or clone them, under a ballot that has settled without these members."""
    clone, seconds = ctx.shard.request.playbook == "rebuild", ctx.shard.request.timeout_seconds
    state, asked = ctx.state, ctx.shard.request.rebuild_members if clone else ()
    if not state.chosen:
        return
    converge(ctx, seconds)
    record, seen = running_primary(ctx)
    still = {*ailing(ctx.shard, record, seen), *asked} & set(state.chosen) - {record.primary, *state.failures}
    names = sorted(name for name in still if clone or needs_rewind(name, record, seen, state.stuck))
    for name in () if clone else names:
        if obstacle := why_no_rewind(ctx.shard, record, name):
            state.failures[name] = obstacle
    names = [name for name in names if name not in state.failures]
    send_to_repair(ctx, record, seen, names, clone)


def send_to_repair(ctx: Context, record: Record, seen: MemberStates, names: Collection[str], clone: bool) -> None:
    if not names:
        return
    check_can_do_without(ctx.shard, record, seen, names, "rebuild" if clone else "rejoin")
    seconds = ctx.shard.request.timeout_seconds
    if ctx.check_mode:
        ctx.did(f"Would {'rebuild' if clone else 'rewind'} {listed(names)}.")
        return
    settled = _settle_without(ctx, tuple(Teardown(name, needs_clone=clone, recalled=0) for name in names), seconds)
    if not clone:
        # Until then its control file names the old timeline, and pg_rewind sees nothing to do.
        ctx.on(settled.primary, "checkpoint", lambda server: server.checkpoint(_CHECKPOINT_SECONDS))
    orders = {name: _order_to_copy(ctx, settled, seen, name) for name in names}
    ctx.state.send(Group.TEARDOWN, {name: replace(order, ballot=settled.ballot) for name, order in orders.items()})


def admit_returned(ctx: Context) -> None:
    names = [name for name in ctx.state.chosen if name not in ctx.state.failures]
    if names and not ctx.check_mode:
        await_admission(ctx, names, ctx.shard.request.timeout_seconds)
        await_helpers(ctx, routers_too=False)
        conclude(ctx, with_copies=True)
    else:
        look_and_report(ctx)


def _settle_without(ctx: Context, entries: tuple[Teardown, ...], seconds: float) -> Record:
    ctx.settled = None
    ctx.state.amendment = Amendment(to_repair=entries)
    converge(ctx, seconds)
    ctx.state.amendment = Amendment()
    settled: Optional[Record] = ctx.settled
    if settled is None or not {entry.member for entry in entries} <= settled.returning:
        setback = ctx.state.attempt.setback
        cause = setback.reason if setback else "The shard changed meanwhile."
        names = [entry.member for entry in entries]
        advice = _next_try(ctx, names, "rebuild" if entries[0].needs_clone else "rejoin")
        raise Stop(Verdict.UNFINISHED, f"{listed(names)} could not be taken out. {cause} {advice}")
    return settled


def _next_try(ctx: Context, names: Collection[str], playbook: str) -> str:
    """To take a member out, the others must acknowledge a commit. So the same run fails until they do."""
    record, seen = running_primary(ctx)
    ackers = set(record.target.ackers) - set(names)
    silent = [name for name in ackers if not seen[record.primary].sender_to(name)]
    if len(ackers) - len(silent) >= min(len(ackers), record.target.copies):
        return "Run this again."
    degraded = ctx.shard.command(playbook, f"pgha_allow_degraded={ctx.shard.name}", limit=names)
    return (
        f"That needs {listed(silent)} to stream; its server log says why it does not. Mend that, and run this again. "
        f"Or let commits wait for fewer replicas meanwhile: {degraded}."
    )


def _order_to_copy(ctx: Context, record: Record, seen: MemberStates, name: str) -> Order:
    members = ctx.shard.members
    source = ctx.shard.request.rebuild_from or record.primary
    streams = source in (*record.replicas, *record.followers) and is_fed(record, seen, source)
    if source != record.primary and (source in ctx.state.chosen or not streams):
        raise Stop(
            Verdict.REFUSED,
            f"pgha_rebuild_from names {source}, which does not stream or is to be rebuilt. Name another, or none.",
        )
    return replace(
        letting_in(ctx.shard),
        system_id=record.system_id,
        primary=members[record.primary].endpoint,
        source=members[source].endpoint,
        timelines=record.timelines,
        capacity=seen[record.primary].capacity,
        discard=name in ctx.shard.request.discard_data,
        instead=ctx.shard.command("rebuild", limit=[name]),
    )
