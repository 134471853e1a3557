from dataclasses import replace

import pytest
from ansible_collections.pgha.shard.plugins.module_utils._decisions.daemons.checks import (
    Standing,
    may_serve,
    standing_of,
    status_for,
)
from ansible_collections.pgha.shard.plugins.module_utils._decisions.daemons.peer_state import PeerState
from ansible_collections.pgha.shard.plugins.module_utils._decisions.record import Durability, Pause, Teardown

from fixtures import record, rule

PATHS = (
    "/",
    "/leader",
    "/replica",
    "/replica?lag=1kB",
    "/read-only",
    "/sync",
    "/async",
    "/health",
    "/read-only?tag_a=b",
)
ASYNC = {"acks": 0, "durability": Durability.ASYNC}


@pytest.mark.parametrize(
    ("standing", "passed"),
    [
        (Standing(), ""),
        (Standing(True), "/health"),
        (Standing(True, primary=True), "/ /leader /read-only /health"),
        (Standing(True, replica=True, acker=True, lag=1024), "/replica /replica?lag=1kB /read-only /sync /health"),
        (Standing(True, replica=True, lag=1025), "/replica /read-only /async /health"),
    ],
)
def test_the_paths(standing, passed):
    assert [path for path in (*PATHS, "/config") if status_for(path, standing) == 200] == passed.split()


@pytest.mark.parametrize(
    ("held", "confirming", "serves"),
    [
        (record(), "a", True),
        (record(), "", False),
        (record(rule("a")), "", False),
        (record(rule("", acks=0, durability=Durability.DEGRADED)), "", True),
        (record(rule(**ASYNC)), "", False),
        (record(rule("a", **ASYNC)), "", True),
        (record(rule(**ASYNC), pause=Pause("work", "me", 0)), "", True),
    ],
)
def test_when_silence_is_a_reason(held, confirming, serves):
    assert may_serve(held, confirming, 0) is serves


def test_only_the_recorded_members_get_clients():
    held = record()
    own = PeerState(record=held)
    assert standing_of("p", own, held, "a", 0).primary and not standing_of("a", own, held, "b", 0).primary
    assert not standing_of("p", PeerState(), held, "a", 0).primary, "a restored copy"
    assert not standing_of("a", replace(own, standby=True), held.with_teardown([Teardown("a")]), "", 0).replica
