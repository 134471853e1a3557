"""The decision under a running primary: who is dropped, who is admitted, and who is taken out for repair."""

from __future__ import annotations

from dataclasses import replace

from ..._decisions.failover.disputes import contenders, describe_branch, explain_rivalry, rivals
from ..._decisions.failover.upkeep import amended, applicants, can_admit, tended_record, unheard
from ..._decisions.member_state import MemberStates
from ..._decisions.names import listed
from ..._decisions.record import Event, Phase, Record, SlotState, Teardown
from ..._decisions.rules import forced_rules, unvouched_rules
from ..._decisions.verdict import Verdict
from ..attempt import Claim, Decision, Finding
from ..context import Context
from ..logical.branches import with_doubted_consumers
from ..state import Stop

_ADMISSION_SECONDS = 2.0


def tend(ctx: Context, finding: Finding, found: Record, claim: Claim) -> Decision:
    amendment, ballot = ctx.state.amendment, claim.ballot
    record = amended(found, amendment).with_teardown(
        replace(each, recalled=ballot.number) for each in amendment.to_repair if each.member != found.primary
    )
    seen = ctx.look_again()
    primary = seen[record.primary]
    if not (primary.writable and (record.primary in claim.members or can_admit(primary))):
        raise Stop(Verdict.UNFINISHED, f"{record.primary} could not be claimed as the running primary.", retry=True)
    _refuse_contenders(ctx, record, seen)
    record = replace(record, rules=(*unvouched_rules(record, primary.standby_list), *record.rules))
    waiting = applicants(record, seen, amendment) - set(finding.gone)
    # No rule counts on these for WAL.
    unneeded = {*filter(record.is_witness, waiting), *filter(record.is_remote, waiting - record.named_in_rules)}
    proved = {**_prove_applicants(ctx, record.primary, waiting - unneeded), **dict.fromkeys(unneeded, 0)}
    furthest = max((seen[name].replayed for name in record.target.members if seen[name].standby), default=0)
    newcomers = {name: proved.get(name, furthest) for name in (*proved, record.primary) if can_admit(seen[name])}
    admitted, _errors = ctx.each(newcomers, lambda name: ctx.servers[name].admit(ballot, found, newcomers[name]))
    claim = replace(claim, members=(*claim.members, *admitted))
    seen = ctx.look_again() if admitted else seen
    if record.primary not in claim.members or not seen[record.primary].writable:
        raise Stop(Verdict.UNFINISHED, f"{record.primary} could not be admitted.", retry=True)
    _refuse_contenders(ctx, record, seen)
    unclaimed = set(record.witnesses) - set(claim.members)
    gone = (unheard(ctx.shard, record, seen) | set(record.resting) | unclaimed) & set(finding.gone)
    if claim.forced:
        missing = [name for name in record.replicas if name not in claim.members]
        why, gone = f"Went on without {listed({*missing, *unclaimed})}.", gone | unclaimed
        event = Event(finding.now, "forced change", ctx.state.operator, None, record.primary, why)
        record = record.with_teardown(Teardown(name, needs_clone=True) for name in missing).with_event(event)
    for name in sorted(rivals(found, seen) - found.kept_out):
        why = f"{describe_branch(name, record, seen[name])}. The shard lacks any commit in it; rebuild keeps its data."
        record = record.with_event(Event(finding.now, "second primary", ctx.state.operator, None, record.primary, why))
        ctx.say(why)
        ctx.state.outcomes[name] = why
    record = tended_record(ctx.shard, record, seen, gone, set(proved) & set(claim.members))
    record = with_doubted_consumers(ctx, record, seen)
    for entry in record.slots:
        if entry.state is SlotState.AHEAD and entry not in found.slots:
            ctx.say(f"The consumer of slot {entry.name} is ahead, and is stopped. See {ctx.shard.command('status')}.")
    if claim.forced:
        record = replace(record, rules=forced_rules(record))
    phase = Phase.PROMOTE if record.phase is Phase.PROMOTE else Phase.CHANGE
    return Decision(replace(record, ballot=ballot, phase=phase), claim)


def _refuse_contenders(ctx: Context, record: Record, seen: MemberStates) -> None:
    """After every look, since the decision puts out whichever second primary the last one shows."""
    if others := contenders(record, seen):
        raise Stop(Verdict.REFUSED, explain_rivalry(ctx.shard, record, seen, others))


def _prove_applicants(ctx: Context, primary: str, names: set[str]) -> dict[str, int]:
    """Those that flush and replay new WAL, each with what it must hold. A timeline's number proves no ancestry."""
    if not names:
        return {}
    before = ctx.look_again([primary])[primary]
    mark = ctx.on(primary, "write WAL on", lambda server: server.write_wal())
    proved: dict[str, int] = {}

    def all_proved() -> bool:
        after = ctx.look_again([primary])[primary]
        for name in names:
            then, now = before.sender_to(name), after.sender_to(name)
            if then and now and now.flushed >= mark and now.replayed > then.replayed:
                proved[name] = mark
        return len(proved) == len(names)

    ctx.wait_until(all_proved, _ADMISSION_SECONDS)
    return proved
