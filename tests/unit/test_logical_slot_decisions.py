from dataclasses import replace

import pytest
from ansible_collections.pgha.shard.plugins.module_utils._decisions.logical import copies as slot_copies
from ansible_collections.pgha.shard.plugins.module_utils._decisions.logical.handover import (
    after_settling,
    carried,
    to_serve,
)
from ansible_collections.pgha.shard.plugins.module_utils._decisions.logical.verification import reviewed, to_examine
from ansible_collections.pgha.shard.plugins.module_utils._decisions.member_state import (
    Conduct,
    Heard,
    Leftovers,
    LogicalSlot,
    NotedSlot,
    Position,
    Slot,
    SlotNote,
)
from ansible_collections.pgha.shard.plugins.module_utils._decisions.record import (
    CarriedSlot,
    Event,
    SlotState,
    Teardown,
    Timeline,
)
from ansible_collections.pgha.shard.plugins.module_utils._decisions.shard import Request
from ansible_collections.pgha.shard.plugins.module_utils._host.logical.seed import crc32c
from ansible_collections.pgha.shard.plugins.module_utils._postgres import stored

from fixtures import DOWN, primary, record, rule, shard, standby

ORIGINAL = LogicalSlot("s", confirmed=80, catalog_xmin=700)
COPY = replace(ORIGINAL, name="pghacopy_s")
NOTED = NotedSlot("s", "postgres", "pgoutput", False)
NOTE = SlotNote(Position(1, 90), (replace(NOTED, ready=("a", "b")),))
UNVERIFIED = CarriedSlot("s", "postgres", SlotState.UNVERIFIED, fork=100, placed=True)
FAILED_OVER = {
    "slots": (UNVERIFIED,),
    "timelines": (Timeline(1, 0), Timeline(2, 100)),
    "teardown": (Teardown("old"),),
    "history": (Event(0, "failover", "", "old", "p", ""),),
}


@pytest.mark.parametrize(
    ("copy", "member", "held", "was_ready", "complaint"),
    [
        ({}, {}, 700, False, None),
        ({"catalog_xmin": 690}, {}, 690, False, None),
        ({"catalog_xmin": 690, "confirmed": 70}, {}, 690, False, "behind"),
        ({"catalog_xmin": 690, "confirmed": 70}, {}, 690, True, None),
        ({}, {}, 701, True, "does not hold"),
        ({}, {}, None, True, "does not hold"),
        ({"catalog_xmin": 2**32 - 5}, {}, 3, True, "does not hold"),
        ({"confirmed": 90}, {}, 700, False, "has not passed"),
        ({}, {"replayed": 79}, 700, True, "not replayed"),
        ({}, {"feedback": False}, 700, True, "feedback"),
        ({"invalid": True}, {}, 700, True, "invalid"),
        ({"plugin": "other"}, {}, 700, True, "invalid"),
    ],
)
def test_the_proof_that_a_copy_is_ready(copy, member, held, was_ready, complaint):
    a = standby(**{"logical": (replace(COPY, **copy),), "feedback": True, **member})
    reason = slot_copies.why_unproved("a", a, held, ORIGINAL, replace(NOTED, ready=("a",) * was_ready))
    assert reason is None if complaint is None else complaint in reason


@pytest.mark.parametrize(
    ("winner", "ackers", "frozen", "state"),
    [
        ({"logical": (COPY,)}, "ab", "ab", SlotState.UNVERIFIED),
        ({"logical": (ORIGINAL,)}, "ab", "ab", SlotState.UNVERIFIED),
        ({"logical": (ORIGINAL,), "decodes_in_recovery": True}, "ab", "ab", SlotState.LOST),
        ({"native": True, "logical": (COPY,)}, "ab", "ab", SlotState.UNVERIFIED),
        ({"standby": False, "decodes_in_recovery": True, "logical": (COPY, ORIGINAL)}, "ab", "a", SlotState.LOST),
        ({"logical": ()}, "ab", "ab", SlotState.LOST),
        ({"native": True, "logical": (replace(ORIGINAL, synced=True),)}, "ab", "ab", SlotState.UNVERIFIED),
        ({"native": True, "logical": (replace(ORIGINAL, synced=True),)}, "b", "a", SlotState.UNVERIFIED),
        ({"native": True, "logical": (replace(ORIGINAL, synced=True, temporary=True),)}, "ab", "ab", SlotState.LOST),
    ],
)
def test_what_a_failover_does_with_a_slot(winner, ackers, frozen, state):
    seen = {"p": DOWN, "a": standby(note=NOTE, feedback=True, **winner), "b": standby()}
    (entry,) = carried(shard(), record(rule("ab", ackers)), seen, frozen, "a")
    assert (entry.state, entry.fork) == (state, 100)
    assert entry.checked == (state is SlotState.UNVERIFIED and winner["logical"][0].synced and ackers == "ab")


def test_a_slot_crosses_a_failover_just_after_its_database_was_renamed():
    seen = {"p": DOWN, "a": standby(note=NOTE, feedback=True, logical=(replace(COPY, database="new"),)), "b": DOWN}
    (entry,) = carried(shard(), record(), seen, "a", "a")
    assert (entry.state, entry.database) == (SlotState.UNVERIFIED, "new")


def test_a_synchronised_copy_of_an_earlier_slot_of_that_name_is_not_ready():
    a = standby(logical=(replace(ORIGINAL, synced=True),))
    assert slot_copies.why_unproved("a", a, None, ORIGINAL, NOTED) == slot_copies.NO_COPY
    assert slot_copies.why_unproved("a", a, None, replace(ORIGINAL, failover=True), NOTED) is None


def test_an_unverified_slot_keeps_its_earliest_fork_and_no_one_primary_can_settle_it():
    for lsn, checked, fork in ((200, False, 100), (90, False, 90), (200, True, 100)):
        seen = {"p": DOWN, "a": standby(lsn, note=NOTE, feedback=True, logical=(COPY,)), "b": DOWN}
        (entry,) = carried(shard(), record(slots=(replace(UNVERIFIED, checked=checked),)), seen, "a", "a")
        assert (entry.fork, entry.asked) == (fork, lsn)
        assert not to_examine(record(**{**FAILED_OVER, "slots": (entry,)}), primary())
    assert to_examine(record(**FAILED_OVER), primary()) == {"old": Position(1, 100)}


NOTHING, WAL, CHANGES = Leftovers(100, False, False), Leftovers(100, True, False), Leftovers(100, True, True)


@pytest.mark.parametrize(
    ("conduct", "active", "leftovers", "outcome"),
    [
        ("none", False, None, "unverified"),
        ("none", False, NOTHING, "settled"),
        ("none", False, replace(NOTHING, fork=50), "unverified"),
        ("none", False, WAL, "unverified"),
        ("in_order", True, None, "checked"),
        ("in_order", True, CHANGES, "settled"),
        ("in_order", False, CHANGES, "checked"),
        ("in_order", True, replace(CHANGES, confirmed={"s": 120}), "ahead"),
        ("blind", True, None, "unverified"),
        ("blind", True, replace(WAL, confirmed={"s": 120}), "settled"),
        ("blind", True, CHANGES, "unverified"),
        ("doubt", True, WAL, "unverified"),
        ("doubt", True, NOTHING, "settled"),
        ("ahead", False, NOTHING, "ahead"),
        ("fresh", True, None, "settled"),
    ],
)
def test_what_settles_an_unverified_slot(conduct, active, leftovers, outcome):
    heard = {"s": Heard(100, Conduct(conduct), 100, 120)}
    p = primary(heard=heard, listening=("postgres",), logical=(replace(ORIGINAL, active=active),), leftovers=leftovers)
    entries = reviewed(shard(), record(**FAILED_OVER), p)
    assert [("checked" if entry.checked else entry.state.name.lower()) for entry in entries] == (
        [] if outcome == "settled" else [outcome]
    )


def test_a_finding_counts_only_while_its_listener_runs_and_for_its_own_fork():
    checked = record(**{**FAILED_OVER, "slots": (replace(UNVERIFIED, checked=True),)})
    p = primary(heard={"s": Heard(100, Conduct.IN_ORDER, 100, 90)}, logical=(ORIGINAL,))
    assert reviewed(shard(), checked, p) == (UNVERIFIED,)
    stale = replace(p, heard={"s": Heard(50, Conduct.AHEAD, 50, 90)}, listening=("postgres",))
    assert reviewed(shard(), record(**FAILED_OVER), stale) == (UNVERIFIED,)


def test_the_operator_settles_a_slot_or_starts_its_consumer_over():
    ahead = replace(UNVERIFIED, state=SlotState.AHEAD, asked=120)
    for entry in (UNVERIFIED, ahead):
        released = reviewed(shard(request=Request(release_slots=("s",))), record(slots=(entry,)), primary())
        assert [each.state for each in released] == [SlotState.DUE]
        assert reviewed(shard(), record(slots=(entry,)), primary()) == ()


def test_a_slot_that_an_earlier_release_held_is_served():
    held, p = record(**FAILED_OVER), primary(slots=(Slot("s"),), logical=(COPY,))
    assert '"state":"held"' in stored.dump(UNVERIFIED)
    assert reviewed(shard(), held, p) == (UNVERIFIED,) and to_serve(held, p) == [UNVERIFIED]


def test_a_slot_whose_copy_is_invalid_is_lost():
    due, p = replace(UNVERIFIED, state=SlotState.DUE), primary(logical=(replace(COPY, invalid=True),))
    assert after_settling((due,), p)[0].state is SlotState.LOST


def test_a_copy_at_the_fork_holds_no_more_than_its_allowance():
    p = primary(logical=(replace(ORIGINAL, restart=500), replace(COPY, restart=100)))
    assert slot_copies.needless_shadows(record(**FAILED_OVER), p, 400) == []
    assert slot_copies.needless_shadows(record(**FAILED_OVER), p, 399) == ["pghacopy_s"]


@pytest.mark.parametrize(
    ("member", "original", "was_ready", "created"),
    [
        ({}, {}, False, ["pghacopy_s"]),
        ({}, {"two_phase": True}, False, ["s"]),
        ({}, {}, True, []),
        ({}, {"failover": True}, False, []),
        ({"spare_slots": 1}, {}, False, []),
        ({"wal_is_logical": False}, {}, False, []),
        ({"decodes_in_recovery": False}, {}, False, []),
    ],
)
def test_which_copies_a_standby_makes_for_itself(member, original, was_ready, created):
    a = standby(**{"decodes_in_recovery": True, "spare_slots": 2, **member})
    slots, found = {"s": replace(NOTED, ready=("a",) * was_ready)}, {"s": replace(ORIGINAL, **original)}
    assert [copy.name for copy in slot_copies.plan_copies("a", a, slots, found, ()).create] == created


def test_format_1_of_the_note():
    text = """{"as_of":{"timeline":1,"lsn":90},"slots":[{"name":"s","database":"postgres","plugin":"pgoutput",
    "two_phase":false,"ready":["a","b"],"unready":{}}],"format":1}"""
    assert stored.load_note(text) == NOTE


def test_the_checksum_of_a_slots_state():
    assert crc32c(b"123456789") == 0xE3069283
