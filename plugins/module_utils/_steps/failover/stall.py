"""Gathering the evidence that a primary has stalled."""

from __future__ import annotations

from typing import NamedTuple, Optional

from ..._decisions.condition import Condition, Judgement
from ..._decisions.failover.stall import Stall, find_stall, looks_stuck, received, succession, without_primary
from ..._decisions.member_state import Contact, MemberStates, clocks
from ..._decisions.record import Record
from ..context import Context
from ..logins import can_log_in

_LOGIN_SECONDS = 3.0  # The replicas are asked so long before the time is up, since a failure takes nearly that long.


class Suspicion(NamedTuple):
    stall: Stall
    judgement: Optional[Judgement]  # None while the primary still has time.


def suspect_stall(ctx: Context, record: Record, seen: MemberStates, condition: Condition) -> Optional[Suspicion]:
    """None unless replacing the primary would restore writes."""
    shard, patience = ctx.shard, ctx.shard.stall_seconds
    left = patience - _stuck_for(ctx, record, seen, condition)
    stall = find_stall(shard, record, seen, condition, clocks(seen)[0])
    if stall is None or not (plan := succession(shard, record, without_primary(record, seen, stall))):
        return None
    left = 0 if stall.at_once else left
    if left < _LOGIN_SECONDS:
        if stall.cut_off and can_log_in(ctx, (plan.candidate, *plan.others), record.primary):
            return None
        if plan.needed and len(can_log_in(ctx, plan.others, plan.candidate)) < plan.needed:
            return None
    if left > 0:
        # One that may go on alone is about to.
        return None if stall.cut_off and not plan.needed else Suspicion(stall, None)
    since = "" if stall.at_once else f" for {patience:g} s"
    return Suspicion(stall, Judgement(Condition.STALLED, f"{record.primary} has served nobody{since}: {stall.cause}."))


def _stuck_for(ctx: Context, record: Record, seen: MemberStates, condition: Condition) -> float:
    """Where the run can see commits wait, they are the probe. A primary that takes no login is sent one."""
    timers, now, patience = ctx.timers, ctx.now(), ctx.shard.stall_seconds
    stuck, moved = looks_stuck(record, seen), timers.has_grown("received", received(record, seen))
    timers.held("stuck", not moved, now)  # After a commit has arrived, the time counts from this look.
    probing = (
        stuck and not moved and condition is Condition.NO_CONNECTIONS and seen[record.primary].contact is Contact.HUNG
    )
    if probing and not ctx.check_mode and ctx.servers[record.primary].probe(patience):
        stuck = probing = False
    seconds, probed = timers.held("stuck", stuck, now), timers.held("probed", probing, now)
    # Until the probe, this run may have been cut off, or the whole host suspended. That counts for half at most.
    return min(seconds, probed + patience / 2) if not seen[record.primary].ok else seconds
