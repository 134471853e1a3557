"""The steps of a pass, in their order, and what each takes from those before it."""

from __future__ import annotations

from dataclasses import replace
from enum import Enum
from typing import Optional

from .._decisions.failover.intent import Work
from .._decisions.failover.upkeep import Upkeep
from .._decisions.record import Record
from .archive.catch_up import tend_archive
from .attempt import Attempt, Decision
from .ballot import claim, propose, settle
from .context import Context
from .failover.act import enforce_rule, promote, repoint
from .failover.decide import decide, freeze
from .failover.fence import fence
from .failover.slots import advance_slots, tend_slots
from .logical.handover import hold_slots, release_slots
from .logical.sync import sync_slots
from .setup.repair import put_back
from .state import Stop


class Step(Enum):
    """The failover role has one task for each of these, after its look."""

    CLAIM = "claim"
    FREEZE = "freeze"
    DECIDE = "decide"
    PROPOSE = "propose"
    ENFORCE_RULE = "enforce_rule"
    TEND_SLOTS = "tend_slots"
    HOLD_SLOTS = "hold_slots"
    PROMOTE = "promote"
    REPOINT = "repoint"
    PUT_BACK = "put_back"
    RELEASE_SLOTS = "release_slots"
    SETTLE = "settle"
    FENCE = "fence"
    SYNC_SLOTS = "sync_slots"
    TEND_ARCHIVE = "tend_archive"


_WITHOUT_BALLOT = {
    Step.TEND_SLOTS: Upkeep.SLOTS,
    Step.FENCE: Upkeep.FENCE,
    Step.SYNC_SLOTS: Upkeep.LOGICAL_SLOTS,
    Step.TEND_ARCHIVE: Upkeep.ARCHIVE,
}
_NOT_IN_A_THAW = (Step.ENFORCE_RULE, Step.HOLD_SLOTS, Step.PROMOTE, Step.RELEASE_SLOTS, Step.SETTLE)
_WORK = {
    Work.TEND: "tend the shard",
    Work.FAIL_OVER: "fail over",
    Work.DISPUTE: "freeze the replicas",
    Work.CONTEST: "freeze the replicas",
}


def why_out_of_order(step: Step, taken: Optional[int]) -> Optional[str]:
    """`taken` counts the steps since the look, and is None if no look has opened a pass."""
    order = list(Step)
    if taken is None:
        return "No look has opened a pass."
    if order.index(step) < taken:
        return "This pass is past that step."
    if order.index(step) == taken:
        return None
    lacking = (
        "No quorum has accepted a record from this run. "
        if taken <= order.index(Step.PROPOSE) < order.index(step)
        else ""
    )
    lacking = lacking if taken else "This run has not claimed the shard. "
    return f"{lacking}The next step is to {order[taken].value.replace('_', ' ')}; see the failover role."


def is_due(step: Step, attempt: Attempt) -> bool:
    record, in_upkeep = attempt.record, _WITHOUT_BALLOT.get(step) in attempt.finding.upkeep
    if record is None or (attempt.work is Work.NONE and not in_upkeep):
        return False
    if attempt.decision and attempt.decision.refusal and step in _NOT_IN_A_THAW:
        return False
    needed = {
        Step.FREEZE: attempt.work is not Work.TEND,
        Step.PROMOTE: attempt.work is Work.FAIL_OVER,
        Step.RELEASE_SLOTS: record.slots,
        Step.FENCE: record.teardown and not record.disputed,
        Step.TEND_ARCHIVE: in_upkeep,
    }
    return bool(needed.get(step, True))


def take(step: Step, ctx: Context) -> None:
    attempt = ctx.state.attempt
    if attempt.record is None or not is_due(step, attempt):
        return
    if ctx.check_mode:
        if step is Step.CLAIM:
            ctx.did(f"Would {_WORK[attempt.work]}: {attempt.finding.why}")
        return
    try:
        ctx.state.attempt = _after(step, ctx, attempt, attempt.record)
    except Stop as stop:
        if step in _WITHOUT_BALLOT and not attempt.begun:
            return  # Another run is at work, and tends the shard itself.
        setback = replace(attempt.setback or stop.ruling, retry=stop.ruling.retry)
        ctx.state.attempt = replace(attempt, setback=setback, stopped=True)
        ctx.say(stop.ruling.reason)


def _after(step: Step, ctx: Context, attempt: Attempt, record: Record) -> Attempt:
    if step in _WITHOUT_BALLOT:
        _keep_up(step, ctx, attempt, record)
        return attempt
    if attempt.claim is None:
        return replace(attempt, claim=claim(ctx, attempt.finding, record))
    if step is Step.FREEZE:
        return replace(attempt, freeze=freeze(ctx, attempt.claim, record))
    if attempt.decision is None:
        decision = decide(ctx, attempt.finding, record, attempt.claim, attempt.freeze)
        return replace(attempt, decision=decision, record=decision.record, setback=decision.refusal)
    return _carry_out(step, ctx, attempt, attempt.decision, record)


def _carry_out(step: Step, ctx: Context, attempt: Attempt, decision: Decision, record: Record) -> Attempt:
    if step is Step.PROPOSE:
        propose(ctx, attempt.finding, decision)
    elif step is Step.ENFORCE_RULE:
        enforce_rule(ctx, decision)
    elif step is Step.HOLD_SLOTS:
        hold_slots(ctx, record)
    elif step is Step.PROMOTE and decision.goal:
        promote(ctx, attempt.finding, decision, decision.goal)
    elif step is Step.REPOINT:
        return replace(attempt, repointed=repoint(ctx, decision))
    elif step is Step.PUT_BACK and put_back(ctx, set(record.roster) - record.kept_out):
        # Writes seldom need it, so it comes second. What was lost may be what a standby follows by.
        return replace(attempt, repointed=tuple(sorted({*attempt.repointed, *repoint(ctx, decision)})))
    elif step is Step.RELEASE_SLOTS:
        release_slots(ctx, decision)
    elif step is Step.SETTLE:
        return replace(attempt, record=settle(ctx, decision, attempt.repointed))
    return attempt


def _keep_up(step: Step, ctx: Context, attempt: Attempt, record: Record) -> None:
    if step is Step.TEND_SLOTS and not attempt.begun and attempt.finding.advances is not None:
        advance_slots(ctx, attempt.finding.advances)
    elif step is Step.TEND_SLOTS:
        tend_slots(ctx, record, proposed=attempt.work is not Work.NONE)
    elif step is Step.FENCE:
        fence(ctx, record)
    elif step is Step.SYNC_SLOTS:
        sync_slots(ctx, record)
    else:
        tend_archive(ctx, record, promoted=bool(attempt.decision and attempt.decision.goal))
