"""The look that opens every pass. It changes nothing."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple, Optional

from .._decisions.archive.backlog import describe_foreign_timeline
from .._decisions.condition import Condition, judge
from .._decisions.failover.disputes import ahead_of_primary, jammed, may_have_been_promoted_since
from .._decisions.failover.followers import bystanders, furthest_standby
from .._decisions.failover.intent import Intent, Work, intend, is_being_told, rival, unusable
from .._decisions.failover.slots import mere_advances
from .._decisions.failover.stall import received, without_primary
from .._decisions.failover.upkeep import chores, overdue, unheard, upkeep_due
from .._decisions.lineage import highest_timeline
from .._decisions.member_state import MemberStates, clocks, highest_ballot
from .._decisions.policy import conflicts, differences
from .._decisions.record import Record
from .._decisions.report.health import drifted
from .._decisions.report.report import build_report, with_problems
from .._decisions.verdict import MANAGED, SERVING, Verdict
from .attempt import Attempt, Finding
from .context import Context, Look
from .failover.stall import suspect_stall
from .logins import can_log_in
from .state import Stop

_QUICK, _SLOW = 0.04, 0.25
_PATIENCE_PAST_GRACE = 30.0
_QUICK_SECONDS = 4.0  # A primary that has been silent for longer is not worth keeping other shards waiting for.


class _Weighed(NamedTuple):
    intent: Intent
    gone: set[str]
    pause: Optional[float] = None  # How soon to look again, if it is too early to say.
    waits_for: str = ""  # What to tell the operator of a long wait.


def look(ctx: Context) -> None:
    """Look until the evidence is conclusive, and start an attempt at whatever needs doing."""
    _look(ctx, acting=True, longest_pause=_SLOW)


def look_briefly(ctx: Context) -> None:
    """The same, for a step that other shards wait on: one that needs a long wait, or has hooks, drops out."""
    _look(ctx, acting=True, longest_pause=_QUICK)
    attempt = ctx.state.attempt
    outwaits_guard = attempt.work is Work.FAIL_OVER and attempt.record and attempt.record.guard.seconds
    slow = attempt.work is not Work.NONE and (ctx.shard.hooks or outwaits_guard) and not ctx.alone
    if slow or ctx.shard.request.declare_primary:
        ctx.state.attempt = replace(attempt, finding=replace(attempt.finding, work=Work.NONE, undecided=True))
    report(ctx)


def look_once(ctx: Context) -> None:
    """Look only for as long as it takes to tell what state the primary is in."""
    _look(ctx, acting=False, longest_pause=_QUICK)


def look_at_running(ctx: Context) -> Optional[tuple[Record, MemberStates]]:
    """The record and what was seen, if the primary runs."""
    look_once(ctx)
    last = ctx.looked()
    return (last.record, last.seen) if last.record and last.alive else None


def _look(ctx: Context, acting: bool, longest_pause: float) -> None:
    started, announced = ctx.now(), False
    while True:
        seen = ctx.look()
        known, record = ctx.state.newest, ctx.newest_record(seen)
        if record and ctx.welcome(record):
            continue
        if record and not record.absent_from(ctx.shard):
            if ahead_of_primary(record, seen) or may_have_been_promoted_since(record, seen):
                seen[record.primary] = ctx.look_last_at(record.primary)
            if acting and (known is None or known.policy != record.policy) and not ctx.state.amendment.places:
                for difference in differences(ctx.state.shard, record):
                    ctx.say(difference)
        ctx.state.reachable, shard = tuple(name for name, member in seen.items() if member.ok), ctx.shard
        intent, gone, pause, waits_for = _weigh(ctx, record, seen, acting)
        patience = shard.grace_seconds + shard.dead_after_seconds + shard.stall_seconds + _PATIENCE_PAST_GRACE
        if pause is None or pause > longest_pause or ctx.now() > started + patience or ctx.cancelled():
            break
        if waits_for and not announced:
            announced = True
            ctx.say(waits_for)
        if record and seen[record.primary].ok:
            ctx.servers[record.primary].wait_for_exit(pause)
        else:
            ctx.sleep(pause)
    if announced and intent.finds(Condition.ALIVE):
        ctx.say(intent.reason)
    ctx.last_look, ctx.acted_since_look = Look(record, seen, intent), False
    # A failover never waits for a follower; the pass after it repoints them.
    apart = bystanders(ctx.shard, record) if record and intent.work is Work.FAIL_OVER else ()
    if stalled := intent.condition is Condition.STALLED:
        apart += (record.primary,) if record else ()
    advances = mere_advances(ctx.shard, record, seen)
    ctx.state.reachable = tuple(name for name, member in seen.items() if member.ok and name not in apart)
    finding = Finding(
        work=intent.work if acting and pause is None else Work.NONE,
        why=intent.why,
        undecided=pause is not None,
        now=clocks(seen)[0],
        lead=furthest_standby(record, seen, apart) if record and apart else None,
        gone=tuple(sorted(gone)),
        upkeep=upkeep_due(ctx.shard, record, seen, slots_are_current=advances == {}),
        advances=advances,
        automatic=(intent.finds(Condition.DEAD) or intent.finds(Condition.STALLED)) and not ctx.shard.candidate,
        stalled_at=received(record, seen) if record and stalled else None,
        demoted=intent.finds(Condition.DEMOTED),
        highest_ballot=highest_ballot(seen, record),
        highest_timeline=highest_timeline(record, seen),
    )
    ctx.state.attempt = Attempt(record, finding)


def _weigh(ctx: Context, record: Optional[Record], seen: MemberStates, acting: bool) -> _Weighed:
    shard, amendment, now = ctx.shard, ctx.state.amendment, ctx.now()
    if (complaint := unusable(shard, record, seen)) or record is None:
        ctx.timers.note(Condition.UNKNOWN, now)
        return _Weighed(complaint or Intent(Work.NONE, Condition.UNKNOWN, ""), set())
    elapsed = ctx.timers.elapsed(shard, record, seen, now)
    judgement = judge(shard, record, seen, elapsed)
    ctx.timers.note(judgement.condition, now)
    clock, quiet = clocks(seen)[0], _quiet(ctx, record, seen, acting)
    gone = ctx.timers.gone(record, seen, quiet, now) | record.rests(clock)
    unproved = ctx.timers.unproved(record, seen, now)
    intent = intend(shard, record, seen, judgement, gone, amendment, clock)
    alive = judgement.condition is Condition.ALIVE
    suspicion = suspect_stall(ctx, record, seen, judgement.condition) if acting and shard.may_fail_over else None
    if suspicion and suspicion.judgement:
        others = without_primary(record, seen, suspicion.stall)
        instead = intend(shard, record, others, suspicion.judgement, gone, amendment, clock)
        # A primary that has stepped down, and may not be replaced, is restored.
        intent, alive = instead if instead.work is Work.FAIL_OVER or intent.work is Work.NONE else intent, False
    if judgement.condition is Condition.SUSPECT:
        return _Weighed(intent, gone, _QUICK if elapsed.unreachable < _QUICK_SECONDS else _SLOW)
    if alive and (ctx.timers.may_hang(seen[record.primary]) or jammed(record, seen)):
        return _Weighed(intent, gone, _QUICK)
    if not acting:
        return _Weighed(intent, gone)
    if judgement.condition is Condition.RESTARTING:
        return _Weighed(intent, gone, _SLOW, intent.reason if intent.held is None else "")
    settling = intent.work is Work.TEND and is_being_told(record, seen, ctx.state.run)
    if settling or (intent.work is not Work.NONE and rival(record, seen, ctx.state.run)):
        return _Weighed(intent, gone, _SLOW)
    if suspicion and not suspicion.judgement and intent.work is Work.NONE:
        stuck = f"{record.primary} may have stalled: {suspicion.stall.cause}."
        return _Weighed(intent, gone, _SLOW, f"{stuck} It gets {shard.stall_seconds:g} s to commit again.")
    # The last ackers are never dropped, so the loss of more can call for less.
    losses = (quiet | gone, quiet | gone | overdue(record, seen) | unproved) if alive and not intent.chores else ()
    waits = any(going != gone and chores(shard, record, seen, going, amendment) for going in losses)
    return _Weighed(intent, gone, _SLOW if waits else None)


def _quiet(ctx: Context, record: Record, seen: MemberStates, acting: bool) -> set[str]:
    """The standbys that the running primary does not hear, and the witnesses that neither it nor this run reaches."""
    if not seen[record.primary].writable:
        return set()
    unseen = [name for name in record.target.members if acting and record.is_witness(name) and not seen[name].ok]
    return unheard(ctx.shard, record, seen) | {name for name in unseen if not can_log_in(ctx, [record.primary], name)}


def look_and_report(ctx: Context) -> None:
    look_once(ctx)
    report(ctx)


def running_primary(ctx: Context) -> tuple[Record, MemberStates]:
    """A fresh look at a shard whose primary runs. Anything else ends this playbook for it."""
    if alive := look_at_running(ctx):
        return alive
    report(ctx)
    found = ctx.state.report
    raise Stop(found.verdict, found.reason) if found else Stop(Verdict.UNKNOWN, "It could not be examined.")


def report(ctx: Context) -> None:
    """Describe the shard as the last look found it, and what this run achieved or was refused."""
    if ctx.last_look is None:
        return
    record, seen, intent = ctx.last_look
    state = ctx.state
    alive = intent.finds(Condition.ALIVE)
    audits, _errors = ctx.each(state.reachable if alive else (), lambda name: ctx.servers[name].audit())
    if state.achieved and record and record.primary in audits:
        # Routers and guards follow in their own time, and a change of primary does not wait to see them do it.
        audits[record.primary] = replace(audits[record.primary], helpers_had_time=False)
    state.drifted = tuple(drifted(record, audits)) if record else ()
    found = build_report(ctx.shard, record, seen, intent, audits, clocks(seen)[0])
    if record and found.verdict in MANAGED:
        found = with_problems(found, (*conflicts(state.shard, record), *state.findings))
        found = with_problems(found, _foreign_timelines(ctx, record, seen) if alive else ())
        found = replace(found, notes=(*found.notes, *differences(state.shard, record)))
    if state.achieved and found.verdict in MANAGED:
        found = replace(found, verdict=state.achieved.verdict, reason=f"{state.achieved.reason} {found.reason}")
    elif state.achieved and found.verdict not in SERVING:
        found = replace(found, reason=f"{state.achieved.reason} {found.reason}")
    state.report = found


def _foreign_timelines(ctx: Context, record: Record, seen: MemberStates) -> list[str]:
    """Only status asks the archive, which may be slow."""
    if ctx.shard.request.playbook != "status" or not seen[record.primary].archive.readable:
        return []
    own = seen[record.primary].position.timeline
    found = ctx.each([record.primary], lambda name: ctx.servers[name].last_archived_timeline(own))[0]
    return [describe_foreign_timeline(ctx.shard, record, last) for last in found.values() if last > own]
