import pytest
from ansible_collections.pgha.shard.plugins.module_utils._decisions.condition import Condition
from ansible_collections.pgha.shard.plugins.module_utils._decisions.record import Durability, Teardown, Timeline
from ansible_collections.pgha.shard.plugins.module_utils._decisions.repair.healing import (
    Attempts,
    HostHealth,
    is_broken,
    may_start_primary,
    ration_clones,
    why_no_room,
)
from hypothesis import given
from hypothesis import strategies as st

from fixtures import DOWN, primary, record, rule, shard, standby

RUNNING = HostHealth(0, Attempts(), running=True)


def test_the_wait_doubles_up_to_an_hour_and_is_forgotten():
    attempts, waits, now = Attempts(), [], 1e6
    for run in "abcdefghij":
        attempts = attempts.with_another(run, now).with_another(run, now)
        waits.append(attempts.wait(now))
        now += waits[-1]
    assert waits == [30, 60, 120, 240, 480, 960, 1920, 3600, 3600, 3600]
    assert attempts.with_another("z", now + 3600).count == 1
    assert attempts.wait(attempts.at - 1e5) == 0, "a clock that was set back must not stop it for days"


@pytest.mark.parametrize(
    ("cloning", "limit", "granted"),
    [([], 2, {"p": "a", "q": "c"}), ([], 1, {"p": "a"}), (["p"], 2, {"q": "c"}), (["x", "y"], 1, {})],
)
def test_clones_are_rationed(cloning, limit, granted):
    assert ration_clones({"r": "d", "q": "c", "p": "ba", "o": ""}, cloning, limit) == granted


@given(st.integers(1, 1 << 40), st.lists(st.integers(1, 1 << 38)))
def test_evidence_takes_at_most_half_of_the_room(room, sizes):
    kept = 0
    for size in sizes:
        kept += 0 if why_no_room(kept, size, room - kept) else size
    assert 2 * kept <= room


@pytest.mark.parametrize(
    ("member", "teardown", "broken"),
    [
        (standby(), (), False),
        (DOWN, (), False),
        (standby(timelines=(Timeline(1, 0), Timeline(2, 5))), (), True),
        (standby(), (Teardown("a"),), True),
        (standby(marked=False), (Teardown("a", True, recalled=1),), False),
        (standby(marked=False, upstream=None), (Teardown("a", True, recalled=1),), True),
    ],
)
def test_what_is_broken(member, teardown, broken):
    seen = {"p": primary(streaming="b"), "a": member, "b": standby()}
    assert is_broken("a", record(teardown=teardown), seen, RUNNING, ()) is broken


@pytest.mark.parametrize(
    ("options", "own", "b", "holders", "started"),
    [
        ({}, rule(), standby(), "pab", False),
        ({}, rule(), DOWN, "pa", True),
        ({}, rule(), DOWN, "p", False),
        ({"auto_failover": False}, rule(), standby(), "pab", True),
        ({"auto_failover": False}, rule(acks=0, durability=Durability.ASYNC), standby(), "pab", False),
    ],
)
def test_when_a_crashed_primary_is_started(options, own, b, holders, started):
    seen = {"p": DOWN, "a": standby(), "b": b}
    assert may_start_primary(shard(**options), record(own), seen, Condition.DEAD, holders, 0) is started
