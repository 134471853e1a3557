"""What a pass makes of a standby's stream: whether it is bound to TLS, and what a relay holds for it."""

from dataclasses import replace

import pytest
from ansible_collections.pgha.shard.plugins.module_utils._decisions.failover.intent import is_being_told
from ansible_collections.pgha.shard.plugins.module_utils._decisions.failover.streams import points_at, should_bind
from ansible_collections.pgha.shard.plugins.module_utils._decisions.logical.copies import catalog_held
from ansible_collections.pgha.shard.plugins.module_utils._decisions.member_state import Sender, Slot
from ansible_collections.pgha.shard.plugins.module_utils._decisions.record import Ballot, Place
from ansible_collections.pgha.shard.plugins.module_utils._decisions.shard import Endpoint
from ansible_collections.pgha.shard.plugins.module_utils._postgres import stored

from fixtures import DOWN, primary, record, shard, standby

P = Endpoint("p")
SITES = record(
    roster=tuple("abmnp"),
    places={name: Place(Endpoint(name), site="far" if name in "mn" else "main") for name in "abmnp"},
)


def upstream(offers_tls, encrypted):
    return primary(offers_tls=offers_tls, senders=(Sender("pgha_a", "pgha_a", encrypted=encrypted),))


@pytest.mark.parametrize(
    ("bound_to", "source", "binds"),
    [
        (None, upstream(offers_tls=True, encrypted=True), True),
        (None, upstream(offers_tls=True, encrypted=False), False),
        (Endpoint("b"), primary(streaming="", offers_tls=True), False),
        (P, primary(streaming="", offers_tls=True), True),
        (P, DOWN, True),
        (P, upstream(offers_tls=False, encrypted=True), False),
    ],
)
def test_a_stream_is_bound_from_when_it_uses_tls_until_its_upstream_drops_that(bound_to, source, binds):
    seen = {"p": source, "a": standby(may_bind=True, bound_to=bound_to)}
    assert should_bind(shard(), seen, "a", "p") is binds
    assert points_at(shard(), seen, "a", "p") is (binds == (bound_to == P))


@pytest.mark.parametrize(
    ("changes", "binds"),
    [
        ({}, False),
        ({"bound_age": 1}, True),
        ({"uptime": 1}, True),
        ({"delaying": True}, True),
        ({"upstream": None}, True),
    ],
)
def test_it_is_unbound_once_it_has_tried_in_vain_to_reach_a_running_upstream(changes, binds):
    member = standby(**{"may_bind": True, "bound_to": P, "bound_age": 60, **changes})
    assert should_bind(shard(), {"p": primary(streaming="", offers_tls=True), "a": member}, "a", "p") is binds
    assert should_bind(shard(), {"p": DOWN, "a": member}, "a", "p")


@pytest.mark.parametrize(
    ("login", "binds"),
    [
        ("", True),
        ("channel_binding=prefer", True),
        ("channel_binding=disable", False),
        ("require_auth=x", False),
        ("sslmode=disable", False),
        ("sslmode=allow", False),
    ],
)
def test_only_a_login_that_needs_and_allows_it_is_bound(login, binds):
    files = {"pgha.conninfo": f"user=r {login}", "pgha.bound_to": "p 5432 1"}
    assert ("channel_binding=require" in stored.conninfo_to(P, "a", files)) is binds
    assert "channel_binding=require" not in stored.conninfo_to(Endpoint("b"), "a", files)


@pytest.mark.parametrize(("on_relay", "on_primary", "held"), [(7, 9, 9), (9, 7, 9), (7, None, None), (None, 7, None)])
def test_catalog_rows_are_held_through_a_relay_only_as_far_as_both_slots_hold_them(on_relay, on_primary, held):
    seen = {
        "p": primary(streaming="abm", slots=(Slot("pgha_m", catalog_xmin=on_primary),)),
        "m": standby(slots=(Slot("pgha_n", catalog_xmin=on_relay),)),
        "n": standby(upstream=Endpoint("m"), message_age=0),
    }
    assert catalog_held(shard("pabmn"), SITES, seen, "n") == held


def test_a_far_member_is_given_a_moment_to_learn_what_another_run_has_settled():
    settled = replace(SITES, ballot=Ballot(2, "other"))
    seen = {"m": standby(promise=settled.ballot, promise_age=0.1, record=SITES), "n": standby(record=settled)}
    assert is_being_told(settled, seen, "mine")
    assert not is_being_told(settled, seen, "other")
    assert not is_being_told(settled, {**seen, "m": replace(seen["m"], promise_age=100)}, "mine")
