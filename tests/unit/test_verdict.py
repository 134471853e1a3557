import pytest
from ansible_collections.pgha.shard.plugins.module_utils._decisions.condition import (
    Condition,
    Elapsed,
    Judgement,
    judge,
)
from ansible_collections.pgha.shard.plugins.module_utils._decisions.failover.intent import Intent, Work, intend, rival
from ansible_collections.pgha.shard.plugins.module_utils._decisions.failover.upkeep import Amendment, chores
from ansible_collections.pgha.shard.plugins.module_utils._decisions.member_state import Contact, MemberState
from ansible_collections.pgha.shard.plugins.module_utils._decisions.record import (
    Ballot,
    Event,
    Phase,
    Teardown,
    Timeline,
)
from ansible_collections.pgha.shard.plugins.module_utils._decisions.shard import Endpoint, Request
from ansible_collections.pgha.shard.plugins.module_utils._steps.timers import Timers
from hypothesis import given
from hypothesis import strategies as st

from fixtures import DOWN, FIRST, primary, record, rule, shard, standby

LONG = Elapsed(unreachable=10, streams_broken=10)
STREAMING, BROKEN = standby(message_age=0.1), standby()
BOOTED = standby(uptime=3, streamed_since_boot=False)


@pytest.mark.parametrize(
    ("p", "a", "b", "elapsed", "expected"),
    [
        (primary(), BROKEN, BROKEN, LONG, "alive"),
        (MemberState(Contact.DENIED), BROKEN, BROKEN, LONG, "denied"),
        (standby(), STREAMING, STREAMING, Elapsed(), "demoted"),
        (primary(system_id="2"), BROKEN, BROKEN, LONG, "replaced"),
        (primary(marked=False, streaming=""), STREAMING, BROKEN, LONG, "replaced"),
        (primary(marked=False), STREAMING, BROKEN, LONG, "alive"),
        (primary(), STREAMING, STREAMING, Elapsed(wal_stalled=3), "cannot_commit"),
        (primary(uptime=5), standby(200), STREAMING, Elapsed(), "replaced"),
        (primary(), standby(200, uptime=5), BROKEN, Elapsed(), "replaced"),
        (primary(), standby(200, uptime=5), STREAMING, Elapsed(), "alive"),
        (DOWN, STREAMING, BROKEN, LONG, "unseen"),
        (DOWN, standby(message_age=2), BROKEN, Elapsed(unreachable=1), "suspect"),
        (DOWN, standby(message_age=60), BROKEN, LONG, "dead"),
        (DOWN, standby(message_age=0, upstream=Endpoint("b")), BROKEN, LONG, "dead"),
        (MemberState(Contact.HUNG), STREAMING, STREAMING, LONG, "no_connections"),
        (DOWN, BROKEN, DOWN, LONG, "dead"),
        (DOWN, BROKEN, BROKEN, Elapsed(unreachable=10, streams_broken=0.05), "suspect"),
        (DOWN, BROKEN, BROKEN, Elapsed(unreachable=10, streams_broken=0.1), "dead"),
        (DOWN, BROKEN, standby(message_age=5), Elapsed(unreachable=10, streams_broken=0.1), "suspect"),
        (DOWN, DOWN, DOWN, LONG, "unknown"),
        (MemberState(Contact.STARTING), BROKEN, BROKEN, LONG, "restarting"),
        (MemberState(Contact.STARTING), BROKEN, BROKEN, Elapsed(10, 10, in_grace=30), "dead"),
        (DOWN, standby(saw_clean_shutdown=True), BROKEN, LONG, "restarting"),
        (DOWN, standby(saw_clean_shutdown=True), standby(200), LONG, "dead"),
        (DOWN, BOOTED, BOOTED, LONG, "restarting"),
        (DOWN, BOOTED, BROKEN, LONG, "dead"),
    ],
)
def test_is_the_primary_dead(p, a, b, elapsed, expected):
    assert judge(shard(), record(), {"p": p, "a": a, "b": b}, elapsed).condition == expected


@given(st.sampled_from(list(Contact)[1:]), st.floats(0, 2.99), st.builds(Elapsed, *[st.floats(0, 100)] * 4))
def test_a_primary_that_a_replica_hears_is_never_dead(contact, age, elapsed):
    seen = {"p": MemberState(contact), "a": standby(message_age=age), "b": BROKEN}
    assert judge(shard(), record(), seen, elapsed).condition is not Condition.DEAD


@pytest.mark.parametrize(("seconds_up", "renewed"), [(2, False), (11, True)])
def test_a_crash_loop_does_not_renew_the_grace(seconds_up, renewed):
    timers, seen = Timers(), {"p": DOWN, "a": BROKEN, "b": BROKEN}
    timers.elapsed(shard(), record(), seen, 0)
    for now, verdict in [(0, Condition.RESTARTING), (20, Condition.ALIVE), (20 + seconds_up, Condition.ALIVE)]:
        timers.note(verdict, now)
    assert timers.elapsed(shard(), record(), seen, 40).in_grace == (0 if renewed else 40)


RECENT = {"history": (Event(900, "failover", "", "x", "p", "", automatic=True),)}
COOLING = record(**RECENT, teardown=(Teardown("x"),))


@pytest.mark.parametrize(
    ("options", "found", "verdict", "expected"),
    [
        ({}, record(), "dead", "fail_over"),
        ({"auto_failover": False}, record(), "dead", "would_fail_over"),
        ({"auto_failover": False, "request": Request("a")}, record(), "dead", "fail_over"),
        ({"auto_failover": False}, COOLING, "demoted", "fail_over"),
        ({}, COOLING, "dead", "cooling_down"),
        ({"cooldown_seconds": 50}, COOLING, "dead", "fail_over"),
        ({"request": Request("a")}, COOLING, "dead", "fail_over"),
        ({}, record(**RECENT), "dead", "fail_over"),
        ({}, record(), "cannot_commit", "cannot_commit"),
        ({"request": Request("a")}, record(), "cannot_commit", "fail_over"),
        ({"request": Request("a")}, record(), "unseen", "unseen"),
    ],
)
def test_what_holds_a_failover_back(options, found, verdict, expected):
    seen = {"p": DOWN, "a": BROKEN, "b": BROKEN, "x": DOWN}
    intent = intend(shard(**options), found, seen, Judgement(Condition(verdict), ""), (), Amendment(), now=1000)
    assert (intent.verdict if intent.work is Work.NONE else intent.work) == expected


@pytest.mark.parametrize(
    ("promise", "age", "phase", "expected"),
    [
        (Ballot(2, "other"), 1, Phase.SETTLED, "other"),
        (Ballot(2, "other"), 6, Phase.SETTLED, None),
        (Ballot(2, "mine"), 1, Phase.SETTLED, None),
        (Ballot(1, "r"), 1, Phase.SETTLED, None),
        (Ballot(1, "r"), 1, Phase.PROMOTE, "r"),
    ],
)
def test_only_a_fresh_unsettled_promise_is_left_alone(promise, age, phase, expected):
    assert rival(record(phase=phase), {"a": standby(promise=promise, promise_age=age)}, "mine") == expected


@pytest.mark.parametrize(
    ("changes", "gone", "expected"),
    [
        ({}, "", []),
        ({"b": DOWN}, "", []),
        ({"b": DOWN, "p": primary(streaming="a")}, "b", ["wait for 1 of a"]),
        ({"p": primary(timelines=(*FIRST, Timeline(2, 100)))}, "", ["record the primary's timeline"]),
        ({"b": standby(upstream=None)}, "", ["repoint b"]),
        ({"b": standby(marked=False)}, "", ["admit b"]),
        ({"b": standby(restore_suspended=True)}, "", ["resume restore_command on b"]),
        ({"p": primary(standby_list="*")}, "", ["correct the standby list on p"]),
        ({"b": standby(standby=False)}, "", ["stop counting on b", "keep out b", "wait for 1 of a"]),
    ],
)
def test_chores(changes, gone, expected):
    seen = {"p": primary(), "a": STREAMING, "b": STREAMING, **changes}
    assert chores(shard(), record(), seen, set(gone), Amendment()) == expected


def test_a_fresh_run_does_not_make_a_dead_replica_an_acker_again():
    found = record(rule("ab", "a"))
    seen = {
        "p": primary(streaming="a", standby_list='ANY 1 ("pgha_a")', record=found),
        "a": standby(record=found),
        "b": DOWN,
    }
    assert chores(shard(zones="xxy"), found, seen, set(), Amendment()) == []


@pytest.mark.parametrize(("marked", "admitted_by", "back"), [(True, 1, False), (False, 0, True), (True, 6, True)])
def test_a_member_that_was_taken_out_is_admitted_only_after_its_rewind_or_clone(marked, admitted_by, back):
    found = record(rule("a"), roster=("a", "b", "p"), teardown=(Teardown("b", recalled=5),))
    seen = {"p": primary(), "a": STREAMING, "b": standby(marked=marked, admitted_by=admitted_by)}
    assert ("admit b" in chores(shard(), found, seen, set(), Amendment())) is back


def test_a_suggested_command_keeps_the_consent_already_given():
    given = Request("a", reach={"pgha_control_host": "jump"}, options=("-i", "my hosts"))
    start = "`ansible-playbook -i 'my hosts' pgha.shard.failover --limit p -e pgha_control_host=jump"
    assert shard(request=given).command("failover") == f"{start}`"
    forced = shard(request=given).command("failover", "pgha_accept_data_loss=orders")
    assert forced == f"{start} -e pgha_candidate=a -e pgha_accept_data_loss=orders`"


def test_the_reason_for_a_pass_spells_names_as_the_inventory_does():
    intent = Intent(Work.TEND, Condition.ALIVE, "", chores=("admit DB-East", "repoint Db2"))
    assert intent.why == "Admit DB-East; repoint Db2."
