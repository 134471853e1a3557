"""Each safeguard of the protocol, and how to take it out, so that the simulation can show that it would notice."""

import contextlib
from dataclasses import replace
from unittest.mock import patch

from ansible_collections.pgha.shard.plugins.module_utils._decisions import condition, policy
from ansible_collections.pgha.shard.plugins.module_utils._decisions.failover import disputes, election, intent
from ansible_collections.pgha.shard.plugins.module_utils._decisions.member_state import Position, newest_record
from ansible_collections.pgha.shard.plugins.module_utils._decisions.record import Phase, Record
from ansible_collections.pgha.shard.plugins.module_utils._host.repair import checks
from ansible_collections.pgha.shard.plugins.module_utils._postgres import freeze, promise
from ansible_collections.pgha.shard.plugins.module_utils._postgres.promise import PromiseLock
from ansible_collections.pgha.shard.plugins.module_utils._steps import (
    amend,
    ballot,
    context,
    look,
    protocol,
    state,
)
from ansible_collections.pgha.shard.plugins.module_utils._steps.failover import act, decide, tend

from .member import SimulatedMember


def _promise_check():
    return patch.object(PromiseLock, "_check_promise", staticmethod(lambda _files, held: held))


def _freeze():
    """The setting is emptied, and nobody waits for the receiver to stop."""
    return patch.multiple(freeze, prove_frozen=lambda session, *_patience: session.reload(), confirm_frozen=bool)


def _freeze_count():
    return patch.object(election, "missing_for_silence", lambda _rules, _frozen: set())


def _two_rule_record():
    return patch.object(Record, "with_rule", lambda record, rule: replace(record, rules=(rule,)))


def _settle_wait():
    def settle(ctx, *arguments):
        with patch.object(ctx, "wait_until", lambda condition, _seconds: [condition()]):
            return ballot.settle(ctx, *arguments)

    return patch.object(protocol, "settle", settle)


def _never_pick_again():
    """An unfinished promotion is forgotten, and the election held afresh by the rule before it."""
    fail_over, forecast = decide._fail_over, intent.forecast

    def forgetting(record):
        unfinished = record.phase is Phase.PROMOTE and len(record.rules) > 1
        return replace(record, phase=Phase.CHANGE, rules=record.rules[:-1]) if unfinished else record

    return (
        patch.object(
            decide, "_fail_over", lambda ctx, finding, record, *rest: fail_over(ctx, finding, forgetting(record), *rest)
        ),
        patch.object(intent, "forecast", lambda shard, record, seen: forecast(shard, forgetting(record), seen)),
    )


def _rank_by_timeline():
    """Also the test of ancestry, which sets most dead ends aside before they are ranked."""
    by_position = {
        f"__{name}__": lambda one, other, name=name: getattr(one.lsn, f"__{name}__")(other.lsn)
        for name in ("lt", "le", "gt", "ge")
    }
    return patch.multiple(Position, **by_position), patch.object(
        election, "on_history", lambda name, _record, seen: seen[name].ok
    )


def _wait_for_guard():
    return patch.object(act, "must_outwait", lambda *_arguments: False)


def _ballot_check_on_host():
    return patch.object(checks, "refuse_if_outbid", lambda *_ballots: None)


def _fence_gives_the_record():
    return patch.object(SimulatedMember, "_disown", lambda *_arguments: None)


def _never_going_back():
    def newest(ctx, seen):
        if record := newest_record(seen):
            ctx.remember(record)
        return record

    return patch.object(context.Context, "newest_record", newest)


def _second_primary():
    return patch.object(election, "rivals", lambda _record, _seen: set()), _recording_a_second_primary()


def _idle_recorded_primary():
    unheeded = (patch.object(module, "contenders", lambda _record, _seen: set()) for module in (intent, tend))
    return *unheeded, _recording_a_second_primary()


def _guard_hears_first():
    return tuple(patch.object(module, "is_stricter", lambda *_arguments: False) for module in (amend, ballot))


def _members_clocks():
    """As a controller would read its own, which is ahead."""
    return patch.object(look, "clocks", lambda seen: [max(member.now for member in seen.values()) + 45])


def _consent_lapses():
    return patch.object(context, "is_over", lambda *_arguments: False)


def _recorded_policy():
    real = policy.governed
    return patch.object(state, "governed", lambda shard, record: real(shard, replace(record, policy=None)))


def _recorded_addresses():
    return patch.object(policy, "_placed", lambda members, _places: members)


def _lost_wal():
    return patch.object(condition, "ahead_of_primary", lambda _record, _seen: set())


def _timeline_skipping():
    return patch.object(look, "highest_timeline", lambda _record, _seen: 0), patch.object(
        election, "highest_timeline", lambda _record, _seen: 0
    )


def _witness_promises_first():
    return patch.object(promise, "check_witness_promise", lambda *_arguments: None)


def _alone_needs_a_quorum():
    return tuple(
        patch.object(module, "missing_for_quorum", lambda _rules, _present: set()) for module in (intent, ballot)
    )


def _stopping_a_primary_that_answers():
    return patch.object(act, "_stop_old_primary", lambda *_arguments: None)


def _leaving_a_site_outranks_it():
    return patch.object(ballot, "outranking_number_in_site", ballot.outranking_number)


def _timelines_left_to_a_site():
    return patch.object(election, "TIMELINES_LEFT_TO_A_SITE", 0)


def _no_failover_until_force_settles():
    return patch.object(tend, "forced_rules", lambda record: (record.target,))


def _sparing_a_reset_primary():
    return patch.object(checks, "refuse_if_reset_primary", lambda *_arguments: None)


def _second_primary_during_a_wait():
    return patch.object(decide, "refuse_rivals", lambda *_arguments: None)


def _second_primary_during_the_fence_hook():
    return _second_primary_during_a_wait()


def _recording_a_second_primary():
    return patch.object(intent, "should_contest", lambda *_arguments: False)


def _lost_promise():
    follow = SimulatedMember.follow

    def unclaimed(member, held, upstream, bind, claimed, use_slot=True):
        return follow(member, held, upstream, bind, False, use_slot)

    return patch.object(SimulatedMember, "follow", unclaimed)


def _repeating_a_look_that_spans_a_promotion():
    return patch.object(look, "may_have_been_promoted_since", lambda _record, _seen: False)


def _counting_by_the_list_in_force():
    return patch.object(disputes, "acks_in", lambda names: int(bool(names)))


def _second_primary_during_an_admission():
    return patch.object(tend, "_refuse_contenders", lambda *_arguments: None)


def _allowing_for_a_wal_switch():
    describe = SimulatedMember._describe
    return patch.object(SimulatedMember, "_describe", lambda member: replace(describe(member), reserved=0))


def _mark_of_a_promotion_by_hand():
    describe = SimulatedMember._describe
    return patch.object(SimulatedMember, "_describe", lambda member: replace(describe(member), promoted_by_hand=False))


REMOVALS = {
    removal.__name__.strip("_"): removal
    for removal in (
        _promise_check,
        _freeze,
        _freeze_count,
        _two_rule_record,
        _settle_wait,
        _never_pick_again,
        _rank_by_timeline,
        _wait_for_guard,
        _ballot_check_on_host,
        _fence_gives_the_record,
        _never_going_back,
        _second_primary,
        _idle_recorded_primary,
        _guard_hears_first,
        _members_clocks,
        _consent_lapses,
        _recorded_policy,
        _recorded_addresses,
        _lost_wal,
        _timeline_skipping,
        _witness_promises_first,
        _alone_needs_a_quorum,
        _stopping_a_primary_that_answers,
        _leaving_a_site_outranks_it,
        _timelines_left_to_a_site,
        _no_failover_until_force_settles,
        _sparing_a_reset_primary,
        _second_primary_during_a_wait,
        _second_primary_during_the_fence_hook,
        _recording_a_second_primary,
        _lost_promise,
        _second_primary_during_an_admission,
        _allowing_for_a_wal_switch,
        _counting_by_the_list_in_force,
        _repeating_a_look_that_spans_a_promotion,
        _mark_of_a_promotion_by_hand,
    )
}


@contextlib.contextmanager
def without(safeguard):
    patches = REMOVALS[safeguard]()
    with contextlib.ExitStack() as stack:
        for each in patches if isinstance(patches, tuple) else [patches]:
            stack.enter_context(each)
        yield
