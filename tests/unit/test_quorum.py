from itertools import combinations

import pytest
from ansible_collections.pgha.shard.plugins.module_utils._decisions.quorum import is_quorum, is_silenced
from ansible_collections.pgha.shard.plugins.module_utils._decisions.record import Durability
from ansible_collections.pgha.shard.plugins.module_utils._decisions.rules import (
    UNMEETABLE_LIST,
    acks_in,
    plan_rule,
    standby_list,
)
from ansible_collections.pgha.shard.plugins.module_utils._decisions.shard import Request
from hypothesis import given
from hypothesis import strategies as st

from fixtures import rule, shard

subsets = st.sets(st.sampled_from("abcde"))
anyone = st.sets(st.sampled_from("pabcde"))


@st.composite
def rules(draw):
    members = draw(subsets)
    return rule(sorted(members), sorted(members & draw(subsets)), draw(st.integers(1, 3)))


@pytest.mark.parametrize(
    ("members", "present", "expected"),
    [
        ("", "p", True),
        ("a", "p", False),
        ("a", "a", True),
        ("ab", "a", False),
        ("ab", "pa", True),
        ("ab", "ab", True),
        ("abc", "pa", False),
        ("abc", "ac", True),
        ("ab", "axy", False),
    ],
)
def test_quorum(members, present, expected):
    assert is_quorum(rule(members), set(present)) is expected


@given(rules(), anyone, anyone)
def test_any_two_quorums_share_a_member(some_rule, one, other):
    if is_quorum(some_rule, one) and is_quorum(some_rule, other):
        assert one & other & some_rule.everyone


@given(rules(), subsets)
def test_silenced_means_that_every_acknowledgement_needs_a_frozen_member(some_rule, frozen):
    could_acknowledge = combinations(some_rule.ackers, some_rule.copies)
    assert is_silenced(some_rule, frozen) == all(frozen & set(group) for group in could_acknowledge)


def test_a_frozen_primary_or_an_asynchronous_rule_needs_no_acker():
    assert is_silenced(rule(), {"p"})
    assert is_silenced(rule(ackers="", acks=0, durability=Durability.ASYNC), set())
    assert not is_silenced(rule(ackers="", acks=0, durability=Durability.DEGRADED), {"a", "b"})


@pytest.mark.parametrize(
    ("zones", "present", "acks", "current", "members", "ackers"),
    [
        (None, "abc", 1, None, "abc", "abc"),
        ("xxyz", "abc", 1, None, "abc", "bc"),
        ("xxyz", "a", 1, None, "a", "a"),
        ("xxyz", "ab", 2, None, "ab", "ab"),
        (None, "ab", 1, rule("abc"), "ab", "ab"),
        (None, "b", 1, rule("ab"), "ab", "b"),
        (None, "", 1, rule("ab", "b"), "ab", "b"),
        (None, "a", 2, rule("abc", acks=2), "abc", "abc"),
        (None, "ab", 0, None, "ab", "ab"),
    ],
)
def test_who_votes_and_acknowledges(zones, present, acks, current, members, ackers):
    planned = plan_rule(shard("pabc", zones), "p", present, acks, current)
    assert (planned.members, planned.ackers, planned.acks) == (tuple(members), tuple(ackers), acks)


def test_degraded_mode_takes_consent_lasts_and_ends():
    assert standby_list(plan_rule(shard(), "p", "", 1), "p") == UNMEETABLE_LIST
    degraded = plan_rule(shard(request=Request(allow_degraded=True)), "p", "", 1)
    assert standby_list(degraded, "p") == ""
    assert standby_list(degraded, "a") == UNMEETABLE_LIST
    assert plan_rule(shard(), "p", "", 1, degraded) == degraded
    assert plan_rule(shard(), "p", "a", 1, degraded) == rule("a")


@given(rules(), subsets, st.text("xyz", min_size=6, max_size=6))
def test_planning_is_stable_and_never_weakens_unasked(current, present, zones):
    members = shard("pabcde", zones)
    planned = plan_rule(members, "p", present, current.acks, current)
    assert set(planned.ackers) <= set(planned.members) >= present
    assert planned.acks == current.acks and planned.copies >= current.copies
    assert plan_rule(members, "p", present, current.acks, planned) == planned


@pytest.mark.parametrize(
    ("names", "acks"),
    [("", 0), ("a, b", 1), ("*", 1), ("2", 1), ("2 (a, b)", 2), ("first 3(a, b, c)", 3), ('ANY 2 ("a", "b")', 2)],
)
def test_the_count_is_read_from_any_form_of_standby_list(names, acks):
    assert acks_in(names) == acks
