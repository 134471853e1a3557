"""Taking members out for good: first out of the rule and their slots, then off the roster."""

from __future__ import annotations

from ..._decisions.failover.upkeep import Amendment
from ..._decisions.host_work import Group, Order
from ..._decisions.names import listed, standby_name
from ..._decisions.repair.choice import check_can_do_without
from ..._decisions.verdict import Verdict
from ..context import Context
from ..look import running_primary
from ..passes import conclude, converge
from ..state import Stop

_SLOT_SECONDS = 15.0


def keep_out(ctx: Context) -> None:
    """Their hosts then shut them down, if the inventory still has those."""
    asked, in_inventory = ctx.shard.request.retire_members, set(ctx.shard.members)
    if not asked:
        return
    ctx.state.failures = {}  # A host that could not be examined can still be retired.
    ctx.newcomers = asked.__contains__
    record, seen = running_primary(ctx)
    names = tuple(name for name in asked if name in record.roster)
    if record.primary in names:
        switch = ctx.shard.command("switchover", limit=[record.primary])
        raise Stop(Verdict.REFUSED, f"{record.primary} is the primary. Run {switch} first.")
    if not names:
        return
    check_can_do_without(ctx.shard, record, seen, names, "retire")
    if ctx.check_mode:
        ctx.did(f"Would retire {listed(names)}.")
        return
    ctx.state.chosen = names
    ctx.state.amendment = Amendment(keeping_out=names)
    converge(ctx, ctx.shard.request.timeout_seconds)
    record, _seen = running_primary(ctx)
    if set(names) & record.named_in_rules or not set(names) <= record.kept_out - record.returning:
        raise Stop(Verdict.UNFINISHED, f"{listed(names)} could not be taken out of the rule. Run this again.")
    ctx.state.send(Group.TEARDOWN, {name: Order(record=record) for name in names if name in in_inventory})


def forget(ctx: Context) -> None:
    names, seconds = ctx.state.chosen, ctx.shard.request.timeout_seconds

    def slots_are_gone() -> bool:
        converge(ctx, seconds)
        record, seen = running_primary(ctx)
        return not {slot.name for slot in seen[record.primary].slots} & set(map(standby_name, names))

    if names:
        if not ctx.wait_until(slots_are_gone, _SLOT_SECONDS):
            raise Stop(Verdict.UNFINISHED, f"{listed(names)} still streams. Stop its server, and run this again.")
        ctx.state.amendment = Amendment(forgetting=names)
        converge(ctx, seconds)
        if set(names) & set(running_primary(ctx)[0].roster):
            raise Stop(Verdict.UNFINISHED, f"{listed(names)} could not be taken off the roster. Run this again.")
    ctx.state.amendment = Amendment()
    ctx.part_with(ctx.shard.request.retire_members if not ctx.check_mode else ())
    conclude(ctx)
