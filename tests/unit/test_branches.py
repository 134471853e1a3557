from dataclasses import replace

import pytest
from ansible_collections.pgha.shard.plugins.module_utils._decisions.logical.branches import doubting_consumers
from ansible_collections.pgha.shard.plugins.module_utils._decisions.logical.verification import reviewed
from ansible_collections.pgha.shard.plugins.module_utils._decisions.member_state import Conduct, Heard, LogicalSlot
from ansible_collections.pgha.shard.plugins.module_utils._decisions.record import SlotState, Teardown, Timeline

from fixtures import DOWN, FIRST, primary, record, shard

BRANCH, SLOT = (*FIRST, Timeline(2, 48)), LogicalSlot("s", confirmed=40)
OUT = record().with_teardown([Teardown("a")])


def doubted(before, on_disk, p):
    return doubting_consumers(shard(), before, {"p": p, "a": DOWN}, {"a": on_disk}, 0, "")


@pytest.mark.parametrize(
    ("ours", "on_disk", "forks"),
    [
        (FIRST, FIRST, []),
        (FIRST, (), []),
        (BRANCH, FIRST, []),
        (FIRST, BRANCH, [48]),
        ((*FIRST, Timeline(2, 56)), BRANCH, [48]),
        ((*FIRST, Timeline(2, 40)), BRANCH, [40]),
    ],
)
def test_only_a_timeline_that_the_shard_lacks_casts_doubt(ours, on_disk, forks):
    assert [entry.fork for entry in doubted(OUT, on_disk, primary(logical=(SLOT,), timelines=ours)).slots] == forks


def test_a_slot_that_was_released_is_not_doubted_again_for_the_same_member():
    released = replace(doubted(OUT, BRANCH, p := primary(logical=(SLOT,))), slots=())
    assert doubted(released, BRANCH, p) == released


@pytest.mark.parametrize("conduct", [Conduct.AHEAD, Conduct.FRESH])
def test_an_old_finding_for_the_same_fork_settles_nothing(conduct):
    p = primary(logical=(SLOT,), heard={"s": Heard(48, conduct, 48, 64)})
    assert [entry.state for entry in reviewed(shard(), doubted(OUT, BRANCH, p), p)] == [SlotState.UNVERIFIED]


def test_synchronisation_is_no_proof_against_a_second_primary():
    heard = {"s": Heard(48, Conduct.DOUBT, 48, 64)}
    p = primary(logical=(replace(SLOT, synced=True),), heard=heard, listening=(SLOT.database,))
    (entry,) = doubted(OUT, BRANCH, replace(p, heard={})).slots
    assert reviewed(shard(), record(slots=(replace(entry, checked=True),)), p) == (entry,)


def test_a_member_that_was_promoted_by_hand_casts_doubt_though_the_shard_has_its_timeline_too():
    seen = {"p": primary(logical=(SLOT,), timelines=BRANCH), "a": DOWN}
    assert doubting_consumers(shard(), OUT, seen, {"a": BRANCH}, 0, "").slots == ()
    assert [entry.fork for entry in doubting_consumers(shard(), OUT, seen, {"a": BRANCH}, 0, "", {"a"}).slots] == [48]
