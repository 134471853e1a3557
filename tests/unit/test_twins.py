import pytest
from ansible_collections.pgha.shard.plugins.module_utils._decisions.failover.disputes import rivals, twins_of
from ansible_collections.pgha.shard.plugins.module_utils._decisions.lineage import on_history
from ansible_collections.pgha.shard.plugins.module_utils._decisions.promotion_mark import (
    with_the_mark,
    without_the_mark,
)
from ansible_collections.pgha.shard.plugins.module_utils._decisions.record import Phase, Teardown, Timeline

from fixtures import DOWN, FIRST, primary, record, rule, standby

SECOND = (*FIRST, Timeline(2, 50))
FOLLOWED, MARKED = standby(timelines=SECOND), standby(timelines=SECOND, promoted_by_hand=True)
SETTLED = record(rule("abc"), timelines=SECOND)
UNSETTLED = record(rule("abc"), phase=Phase.PROMOTE)
NO_FAILOVER = record(rule("abc"))


@pytest.mark.parametrize("held", [SETTLED, UNSETTLED])
def test_a_standby_with_the_mark_is_a_rival_on_any_timeline(held):
    seen = {"p": DOWN, "a": MARKED, "b": FOLLOWED, "c": standby(50)}
    assert rivals(held, seen) == {"a"}
    assert [on_history(name, held, seen) for name in "abc"] == [False, True, True]


def test_the_mark_means_nothing_on_the_recorded_primary():
    assert on_history("p", SETTLED, {"p": MARKED})


@pytest.mark.parametrize(
    ("held", "a", "b", "of_a", "of_b"),
    [
        (SETTLED, MARKED, FOLLOWED, "pb", "a"),
        (UNSETTLED, MARKED, FOLLOWED, "pb", "a"),
        (SETTLED.with_teardown([Teardown("a")]), MARKED, FOLLOWED, "pb", "a"),
        (SETTLED, primary(timelines=SECOND), FOLLOWED, "pb", ""),
        (NO_FAILOVER, MARKED, FOLLOWED, "", ""),
        (NO_FAILOVER, MARKED, MARKED, "b", "a"),
        (SETTLED, FOLLOWED, FOLLOWED, "", ""),
    ],
)
def test_who_may_be_on_a_timeline_that_only_looks_the_same(held, a, b, of_a, of_b):
    seen = {"p": DOWN, "a": a, "b": b, "c": standby(50)}
    assert (twins_of("a", held, seen), twins_of("b", held, seen)) == (set(of_a), set(of_b))


@pytest.mark.parametrize(("own", "runs"), [(None, "in files"), ("", "; "), ("cleanup %r", "cleanup %r")])
def test_the_command_that_leaves_the_mark_is_added_once_and_can_be_taken_off(own, runs):
    command = with_the_mark(own, "in files")
    assert command.endswith(runs) and with_the_mark(command, "in files") == command
    assert without_the_mark(command) == own


def test_a_command_that_was_copied_follows_its_file():
    assert with_the_mark(with_the_mark(None, "old"), "new") == with_the_mark(None, "new")
