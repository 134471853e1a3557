"""Freeze and decide: from the claimed members to the record that this run will propose."""

from __future__ import annotations

from dataclasses import replace

from ..._decisions.daemons.guard import commits_alone, needs_fencing_first
from ..._decisions.failover.disputes import contested_record, still_following
from ..._decisions.failover.election import Election, elect, promotion_record, refuse_rivals
from ..._decisions.failover.followers import furthest_standby
from ..._decisions.failover.intent import Work
from ..._decisions.failover.sites import how_far_behind
from ..._decisions.member_state import MemberState, MemberStates
from ..._decisions.names import listed
from ..._decisions.quorum import missing_for_quorum
from ..._decisions.record import Ballot, Event, Phase, Record
from ..._decisions.rules import standby_list
from ..._decisions.shard import Refusal
from ..._decisions.verdict import Ruling, Verdict
from ..attempt import Claim, Decision, Finding, Freeze
from ..context import Context
from ..logical.branches import with_doubted_consumers
from ..member import StillReplaying
from ..state import Stop
from .catch_up import CATCH_UP_SECONDS, FREEZE_SECONDS, StillCatchingUp, catch_up, take_from
from .hooks import run_hook
from .tend import tend

_UNNEEDED_WAL_SECONDS = 0.5
_FRESH_SECONDS = 0.15


def freeze(ctx: Context, claim: Claim, record: Record) -> Freeze:
    seen = ctx.look_again(claim.members)
    standbys = [name for name, member in seen.items() if member.standby]
    if ctx.state.attempt.work is Work.CONTEST:
        standbys = still_following(ctx.shard, record, seen)
    frozen, errors = ctx.each(standbys, lambda name: ctx.servers[name].freeze(claim.ballot, FREEZE_SECONDS))
    positions = ", ".join(f"{name} at {member.position}" for name, member in frozen.items())
    ctx.did(f"Froze {positions}." if frozen else "No standby could be frozen.")
    being_promoted = record.phase is Phase.PROMOTE and record.primary in errors
    return Freeze(
        tuple(frozen),
        {**claim.failed, **{name: f"it could not be frozen: {error}" for name, error in errors.items()}},
        needs_a_moment=being_promoted or any(isinstance(error, StillReplaying) for error in errors.values()),
    )


def decide(ctx: Context, finding: Finding, record: Record, claim: Claim, freeze: Freeze) -> Decision:
    if finding.work is Work.TEND:
        return tend(ctx, finding, record, claim)
    if finding.work in (Work.DISPUTE, Work.CONTEST):
        return Decision(replace(_disputed(ctx, finding, record), ballot=claim.ballot, phase=Phase.CHANGE), claim)
    try:
        return _fail_over(ctx, finding, record, claim, freeze)
    except Refusal as refusal:
        reason, retry = f"{finding.why} {refusal}", freeze.needs_a_moment or isinstance(refusal, StillCatchingUp)
        if record.phase is Phase.PROMOTE or missing_for_quorum(record.rules, claim.members):
            raise Stop(Verdict.REFUSED, reason, retry) from None
        ctx.say(str(refusal))
        # A bare thaw loses commits: a stalled run could still promote by the positions that it froze.
        unchanged = replace(record, ballot=claim.ballot, phase=Phase.CHANGE)
        return Decision(unchanged, claim, freeze, refusal=Ruling(Verdict.REFUSED, reason, retry))


def _disputed(ctx: Context, finding: Finding, record: Record) -> Record:
    """Recorded, since no look could tell once the primary has written past the replicas, or its rival is down."""
    if record.disputed:
        return record
    if finding.work is Work.CONTEST:
        kind, why = "second primary", f"A member was promoted by hand while {record.primary} committed nothing."
        record = contested_record(ctx.shard, record, ctx.look_again())
    else:
        kind, why, record = "lost WAL", f"{record.primary} lacks WAL that its replicas have.", record.with_dispute()
    return record.with_event(Event(finding.now, kind, ctx.state.operator, None, record.primary, why))


def _fail_over(ctx: Context, finding: Finding, record: Record, claim: Claim, freeze: Freeze) -> Decision:
    shard, seen = ctx.shard, ctx.look_again()
    for name, reason in freeze.failed.items():
        seen[name] = replace(seen[name], error=reason)
    frozen = [name for name in freeze.members if _still_frozen(seen[name], claim.ballot)]
    if freeze.needs_a_moment:
        # Force is for members that cannot be had, not for one that needs a moment more.
        shard = replace(shard, failover_policy="proven", request=replace(shard.request, accept_data_loss=False))
    election, elected_at = elect(shard, record, seen, claim.members, frozen), ctx.now()
    winner, thawed = catch_up(ctx, record, claim.ballot, election, seen)
    if record.phase is not Phase.PROMOTE:
        seconds = CATCH_UP_SECONDS if election.forced else _UNNEEDED_WAL_SECONDS
        for lead in filter(None, (furthest_standby(record, seen, (*freeze.failed, *thawed)), finding.lead)):
            take_from(ctx, claim.ballot, lead, winner, seen, seconds)
    freeze = replace(freeze, members=tuple(name for name in freeze.members if name not in thawed))
    frozen = [name for name in frozen if name not in thawed]
    decided = promotion_record(shard, record, seen, claim.members, frozen, winner, election.forced)
    if decided is record:
        return Decision(replace(record, ballot=claim.ballot), claim, freeze, election.goal)
    event = _event(ctx, finding, record, seen, election, winner, freeze)
    if not shard.successor and (veto := run_hook(ctx, claim, "before_promote", event)):
        raise Refusal(f"{veto} That is a veto. Once it is mended, run {shard.command('failover')}.")
    looked_at = _refuse_new_rivals(ctx, record, claim, seen, elected_at)
    deposed = record.primary in decided.kept_out
    switched_off = deposed and commits_alone(record) and _fence_first(ctx, claim, record, event)
    _refuse_new_rivals(ctx, record, claim, seen, looked_at)
    ctx.say(f"Chose {winner}, at {seen[winner].position}.")
    due = {"after_promote": True, "fence": deposed and not switched_off}
    hooks = tuple(hook for hook in due if due[hook] and hook in shard.hook_names)
    decided = replace(decided, ballot=claim.ballot, hooks_due=record.hooks_due if winner == record.primary else hooks)
    return Decision(
        with_doubted_consumers(ctx, decided, seen).with_event(event), claim, freeze, election.goal, switched_off
    )


def _refuse_new_rivals(ctx: Context, record: Record, claim: Claim, seen: MemberStates, looked_at: float) -> float:
    """Someone who sees a failover wait may promote a replica by hand. Returns when it last looked."""
    if ctx.now() - looked_at <= _FRESH_SECONDS:
        return looked_at
    refuse_rivals(ctx.shard, record, {**seen, **ctx.look_again(claim.members)})
    return ctx.now()


def _fence_first(ctx: Context, claim: Claim, record: Record, event: Event) -> bool:
    """A primary that commits alone is not stopped by the freeze. Returns whether the hook has switched it off."""
    if "fence" not in ctx.shard.hooks:
        return False
    failure = run_hook(ctx, claim, "fence", event)
    if failure and needs_fencing_first(record, event.at) and not ctx.shard.vouched_down:
        by_hand = ctx.shard.command("failover", f"pgha_candidate={event.new_primary}")
        raise Refusal(f"{failure} Nothing else would stop {record.primary}. Make sure that it is down; run {by_hand}.")
    ctx.say(failure or "Ran the fence hook.")
    return not failure


def _event(
    ctx: Context, finding: Finding, record: Record, seen: MemberStates, election: Election, winner: str, freeze: Freeze
) -> Event:
    kind, old, successor = "failover", seen[record.primary], ctx.shard.successor
    unruly = old.writable and old.standby_list not in [standby_list(rule, record.primary) for rule in record.rules]
    if winner == record.primary:
        cause = f"{successor} could not take over in time." if successor else finding.why
        kind, why = "rollback", f"{cause} {winner} is the primary again."
    elif successor and record.primary in freeze.members:
        kind, why = "switchover", f"{record.primary} handed over to {winner}, as asked."
    elif election.forced and record.is_remote(winner):
        kind, site = "forced failover", record.site_of(winner)
        why = f"{winner} took over, in site {site}. That gave up {how_far_behind(record, seen[winner])}."
    elif election.forced or commits_alone(record) or unruly:
        kind = "forced failover" if election.forced else kind
        why = f"{finding.why} {winner} took over; any commits that {record.primary} made past {election.goal} are lost."
    elif weakened := ctx.on(winner, "read the settings of", lambda server: server.weakened()):
        why = f"{finding.why} {winner} took over; commits made with {listed(set(weakened.values()))} may be lost."
    else:
        why = f"{finding.why} {winner} took over; nothing acknowledged was lost."
    return Event(finding.now, kind, ctx.state.operator, record.primary, winner, why[-400:], finding.automatic)


def _still_frozen(member: MemberState, ballot: Ballot) -> bool:
    return member.standby and member.promise == ballot and member.upstream is None
