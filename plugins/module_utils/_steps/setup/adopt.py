"""Setup's part in the protocol: the first record, new members, and a changed number of acknowledgements."""

from __future__ import annotations

from dataclasses import replace
from typing import Optional

from ..._decisions.failover.election import voters
from ..._decisions.failover.upkeep import Amendment
from ..._decisions.lineage import can_follow
from ..._decisions.member_state import (
    MemberStates,
    clocks,
    highest_ballot,
    newest_record,
    outranking_number,
    why_no_vote,
)
from ..._decisions.names import STANDBY_PREFIX, listed, standby_name
from ..._decisions.policy import places_of, policy_of
from ..._decisions.quorum import missing_for_quorum
from ..._decisions.record import Ballot, Event, Phase, Record
from ..._decisions.report.report import Report
from ..._decisions.rules import alone
from ..._decisions.setup.rename import with_new_names
from ..._decisions.shard import GuardPolicy
from ..._decisions.verdict import Verdict
from ..attempt import Attempt
from ..context import Context, describe
from ..daemons.signals import await_confirmations, await_helpers
from ..logical.seeding import await_copies, send_to_seed
from ..logical.subscriptions import restore_waived
from ..look import look_and_report, look_at_running, running_primary
from ..passes import await_admission, conclude, converge
from ..protocol import Step, take
from ..rehearsal import send_to_rehearse
from ..state import Stop


def manage(ctx: Context) -> None:
    if ctx.state.all_or_none and ctx.state.failures:
        raise Stop(
            Verdict.UNFINISHED,
            "The take-over has stopped part way. The servers go on, but nothing fails them over if Patroni is paused "
            f"or stopped. Mend what failed, then run {ctx.shard.command('setup')}.",
        )
    ctx.state.all_or_none = False
    if ctx.check_mode and newest_record(ctx.look()) is None:
        ctx.did(
            f"Would adopt {listed(ctx.shard.members)}: replace each standby's primary_conninfo and slot, naming them "
            f"{listed(map(standby_name, ctx.shard.members))}, and set synchronous_standby_names to wait for "
            f"{ctx.shard.wanted_acks} of them."
        )
        ctx.state.report = Report(Verdict.UNMANAGED, "Setup would build or adopt it.")
        return
    _amend(ctx)
    await_admission(ctx, ctx.state.amendment.joining, ctx.shard.request.timeout_seconds)
    restore_waived(ctx)
    conclude(ctx)
    if ctx.shard.request.allow_restart:
        send_to_seed(ctx)
    else:
        take(Step.SYNC_SLOTS, ctx)


def record_new_names(ctx: Context) -> None:
    """As an adoption, with the guards off until they run under the new names."""
    state, seen = ctx.state, ctx.look() if ctx.state.renamed else {}
    if not state.renamed or (found := newest_record(seen)) is None:
        return
    if state.failures:
        raise Stop(
            Verdict.REFUSED, f"The new names were not recorded. Mend that, then run {state.shard.command('setup')}."
        )
    if ctx.check_mode:
        raise Stop(Verdict.REFUSED, f"Setup would record the new names {listed(state.renamed)}, and then go on.")
    record = replace(with_new_names(found, state.renamed), guard=GuardPolicy())
    state.reachable = tuple(name for name in record.roster if seen[name].ok and name not in record.kept_out)
    # A copy of the primary's disk has its marker slot too, but no standby.
    if found.target.members and not any(
        sender.name.startswith(STANDBY_PREFIX) for sender in seen[record.primary].senders
    ):
        raise Stop(Verdict.REFUSED, f"No replica streams from {record.primary}, so the new names were not recorded.")
    inside = {name: seen[name] for name in record.roster if name not in record.kept_out}
    state.attempt = Attempt(_adopt(ctx, record, inside, highest_ballot(seen)))
    await_admission(ctx, [name for name in inside if name != record.primary], ctx.shard.request.timeout_seconds)


def confirm(ctx: Context) -> None:
    """Wait for the copies of logical slots, the guards and the routers to be seen to work."""
    has_slots = ctx.state.report and ctx.state.report.slots
    if ctx.check_mode:
        return
    if has_slots:
        await_copies(ctx)
    await_helpers(ctx, routers_too=True)
    if has_slots or ctx.shard.has_helpers:
        look_and_report(ctx)
    _upgrade(ctx)
    send_to_rehearse(ctx, [name for name in ctx.state.chosen if name not in ctx.state.failures], thorough=False)


def _upgrade(ctx: Context) -> None:
    """To the present format, once every guard and router has been given the code that reads it."""
    state = ctx.state
    if not (state.newest and state.newest.policy is None and (alive := look_at_running(ctx))):
        return
    unreached = set(alive[0].roster) - set(state.chosen) - alive[0].kept_out - set(alive[0].followers)
    routers_failed = set(state.failures) & set(ctx.shard.routers)
    if routers_failed or (alive[0].guard.seconds and (unreached or state.failures)):
        return
    state.amendment = replace(state.amendment, policy=policy_of(state.shard))
    converge(ctx, ctx.shard.request.timeout_seconds)
    conclude(ctx)


def _amend(ctx: Context) -> None:
    """Ordinary passes do the rest."""
    shard, seen = ctx.state.shard, ctx.look()
    ctx.state.reachable = tuple(name for name, member in seen.items() if member.ok)
    record = newest_record(seen)
    if record and record.absent_from(shard):
        return
    if record is None and (on_hosts := ctx.state.attempt.record) and on_hosts.primary not in ctx.state.chosen:
        raise Stop(Verdict.REFUSED, _needs_a_primary(ctx, on_hosts.primary, seen))
    out = record.kept_out if record else frozenset()
    inside = {name: member for name, member in seen.items() if name not in out}
    if shard.wanted_guard.seconds and not (record and record.guard.seconds) and not ctx.check_mode:
        await_confirmations(ctx, [name for name in inside if name in shard.data_voters or inside[name].witness])
    if record is None or (missing_for_quorum(record.rules, voters(record, seen)) and _all_up(record, inside)):
        if ctx.check_mode:
            ctx.did(f"Would adopt {listed(inside)} again.")
            return
        record = _adopt(ctx, record, inside, highest_ballot(seen))
    primary = seen[record.primary]
    if not primary.writable:
        running_primary(ctx)
    standbys = [name for name, member in inside.items() if primary.writable and can_follow(member, primary)]
    counting = [name for name in standbys if name in shard.neighbours(record.primary)]
    # Nor may a member become a follower if commits would then wait.
    demoting = set(record.target.members) - shard.neighbours(record.primary) - shard.witnesses
    if shard.wanted_acks > max(0 if demoting else record.acks, len(counting)):
        raise Stop(Verdict.REFUSED, _too_few(ctx, counting))
    places, recorded = places_of(shard), record.places.get(record.primary)
    moved = recorded and recorded.endpoint != places[record.primary].endpoint
    if moved and (doubters := set(ctx.state.failures) & set(standbys)):
        raise Stop(
            Verdict.REFUSED,
            f"This inventory gives {record.primary} a new address, and {listed(doubters)} was not seen to reach it "
            f"there. The replicas keep the recorded one. Correct pgha_address, then run {shard.command('setup')}.",
        )
    policy = policy_of(shard) if record.policy else None
    joining = (*standbys, *(name for name in inside if inside[name].witness and not inside[name].foreign_marker))
    ctx.state.amendment = Amendment(shard.wanted_acks, shard.wanted_guard, joining, places=places, policy=policy)


def _needs_a_primary(ctx: Context, primary: str, seen: MemberStates) -> str:
    causes = describe({name: why_no_vote(member) for name, member in seen.items()})
    return (
        f"No member can take part in a failover ({causes}), and setup can mend that only on a primary. "
        f"Start {primary}: {ctx.shard.command('start')}. If it is gone for good, promote the standby with the most "
        "WAL by hand, and declare it."
    )


def _all_up(record: Record, seen: MemberStates) -> bool:
    return seen[record.primary].writable and all(member.ok for member in seen.values())


def _adopt(ctx: Context, lost: Optional[Record], seen: MemberStates, highest: int) -> Record:
    """With every member reached there is nobody to be outvoted by, so no quorum is needed."""
    shard, now = ctx.state.shard, clocks(seen)[0]
    again = f"Mend that, then run {shard.command('setup')} again."
    if errors := {name: member.error for name, member in seen.items() if not member.ok}:
        raise Stop(
            Verdict.REFUSED,
            f"Adoption needs every member, and the controller cannot log in to all ({describe(errors)}). "
            f"See pgha_address, pgha_admin_networks and listen_addresses. {again}",
        )
    primaries = [name for name, member in seen.items() if member.writable]
    if len(primaries) != 1:
        raise Stop(Verdict.REFUSED, f"Adoption needs exactly one primary, and found {listed(primaries)}. {again}")
    name, primary = primaries[0], seen[primaries[0]]
    standbys = tuple(sorted(set(seen) & shard.neighbours(name)))
    if strangers := [other for other in set(seen) - shard.witnesses - {name} if not can_follow(seen[other], primary)]:
        raise Stop(Verdict.REFUSED, f"{listed(strangers)} cannot follow {name}: the WAL is not a prefix. {again}")
    if len(standbys) < shard.wanted_acks and lost is None:
        # It may have been moved to a site that has too few, before its settings were reset.
        degraded = shard.declaring(name, f"pgha_allow_degraded={shard.name}")
        way_on = f" Or go on with fewer copies: {degraded}." if primary.marked else ""
        raise Stop(Verdict.REFUSED, _too_few(ctx, list(standbys)) + way_on)
    # A watch may remember a record from before the shard was handed back.
    ballot = Ballot(outranking_number(highest, now), ctx.state.run)
    rules = (alone(name, standbys, primary.standby_list),)
    record = Record(ballot, Phase.CHANGE, rules, primary.system_id, primary.timelines, (), shard.wanted_acks)
    if lost:
        record = replace(
            record,
            roster=lost.roster,
            acks=lost.acks,
            teardown=lost.teardown,
            guard=lost.guard,
            pause=lost.pause,
            history=lost.history,
            hooks_due=lost.hooks_due,
            slots=lost.slots,
            abandoned_timeline=lost.abandoned_timeline,
        )
    event = Event(now, "adoption", ctx.state.operator, None, name, "Set up.")
    if lost is None and primary.marked and len(primary.timelines) > 1 and "after_promote" in shard.hook_names:
        # It may have been due when the records were lost.
        record, event = replace(record, hooks_due=("after_promote",)), replace(event, old_primary=name)
    roster, policy = tuple(sorted({*record.roster, *seen})), lost.policy if lost else policy_of(shard)
    record = replace(record, roster=roster, places=places_of(shard), policy=policy).with_event(event)
    old = {member: seen[member].foreign_marker for member in seen if member in ctx.state.renamed}
    _done, failures = ctx.each(
        {*set(seen) & set(shard.data_voters), name, *filter(old.get, old)},
        lambda member: ctx.servers[member].admit(ballot, record, 0, old.get(member)),
    )
    ctx.did(f"Adopted {listed(seen)}, with {name} as the primary.")
    if failures:
        raise Stop(Verdict.REFUSED, f"Could not give every member the record ({describe(failures)}). {again}")
    return record


def _too_few(ctx: Context, standbys: list[str]) -> str:
    return (
        f"Commits would wait for {ctx.shard.wanted_acks} replicas, and only {listed(standbys)} can stream. "
        f"Bring more up, or lower pgha_acks, then run {ctx.shard.command('setup')}."
    )
