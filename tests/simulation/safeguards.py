"""Each safeguard of the protocol, and how to take it out, so that the simulation can show that it would notice."""

import contextlib
from dataclasses import replace
from unittest.mock import patch

from ansible_collections.pgha.shard.plugins.module_utils._decisions import election
from ansible_collections.pgha.shard.plugins.module_utils._decisions.record import Phase, Record
from ansible_collections.pgha.shard.plugins.module_utils._decisions.sighting import Position
from ansible_collections.pgha.shard.plugins.module_utils._steps import act, ballot, decide, passes

from . import jobs
from .member import SimulatedMember


def _promise_check():
    return patch.object(SimulatedMember, "_holding", lambda member, operation, _ballot: member._reach(operation))


def _freeze():
    """The setting is emptied, and nobody waits for the receiver to stop."""

    def freeze(member, ballot, _seconds):
        node = member._holding("freeze", ballot)
        node.upstream, node.source = None, node.source if node.clinging else None
        return member._describe()

    return patch.object(SimulatedMember, "freeze", freeze)


def _freeze_count():
    return patch.object(election, "missing_for_silence", lambda _rules, _frozen: set())


def _two_rule_record():
    return patch.object(Record, "with_rule", lambda record, rule: replace(record, rules=(rule,)))


def _settle_wait():
    def settle(ctx):
        with patch.object(ctx, "wait_until", lambda condition, _seconds: [condition()]):
            ballot.settle(ctx)

    return patch.object(passes, "STEPS", tuple(settle if step is ballot.settle else step for step in passes.STEPS))


def _never_pick_again():
    """An unfinished promotion is forgotten, and the election held afresh by the rule before it."""
    real = decide._fail_over

    def fail_over(ctx, held, record):
        if record.phase is Phase.PROMOTE and len(record.rules) > 1:
            record = replace(record, phase=Phase.CHANGE, rules=record.rules[:-1])
        return real(ctx, held, record)

    return patch.object(decide, "_fail_over", fail_over)


def _rank_by_timeline():
    """Also the test of ancestry, which sets most dead ends aside before they are ranked."""
    by_position = {
        f"__{name}__": lambda one, other, name=name: getattr(one.lsn, f"__{name}__")(other.lsn)
        for name in ("lt", "le", "gt", "ge")
    }
    return patch.multiple(Position, **by_position), patch.object(
        election, "on_history", lambda _name, member, _record: member.ok
    )


def _wait_for_guard():
    return patch.object(act, "must_outwait", lambda _record, _now: False)


def _custody_check():
    return patch.object(jobs, "may_take_custody", lambda _node, _ballot: True)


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
        _custody_check,
    )
}


@contextlib.contextmanager
def without(safeguard):
    patches = REMOVALS[safeguard]()
    with contextlib.ExitStack() as stack:
        for each in patches if isinstance(patches, tuple) else [patches]:
            stack.enter_context(each)
        yield
