import pytest
from ansible_collections.pgha.shard.plugins.module_utils._decisions.failover.disputes import rivals, twins_of
from ansible_collections.pgha.shard.plugins.module_utils._decisions.lineage import may_be_twin, on_history
from ansible_collections.pgha.shard.plugins.module_utils._decisions.promotion_mark import leaving_the_mark
from ansible_collections.pgha.shard.plugins.module_utils._decisions.record import Phase, Timeline

from fixtures import DOWN, FIRST, primary, record, rule, standby

SECOND = (*FIRST, Timeline(2, 50))
FOLLOWED, MARKED = standby(timelines=SECOND), standby(timelines=SECOND, promoted_by_hand=True)
SETTLED = record(rule("abc"), timelines=SECOND)
UNSETTLED = record(rule("abc"), phase=Phase.PROMOTE)
NO_FAILOVER = record(rule("abc"))


@pytest.mark.parametrize(
    ("held", "of_primary", "expected"),
    [
        (SETTLED, (), True),
        (NO_FAILOVER, (), False),
        (UNSETTLED, (), True),
        (UNSETTLED, SECOND, True),
        (UNSETTLED, (*FIRST, Timeline(2, 60)), False),
    ],
)
def test_a_timeline_may_be_a_twin_if_a_run_has_or_may_have_begun_one_like_it(held, of_primary, expected):
    assert may_be_twin(SECOND[-1], held, of_primary) is expected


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
        (SETTLED, primary(timelines=SECOND), FOLLOWED, "pb", ""),
        (NO_FAILOVER, MARKED, FOLLOWED, "", ""),
        (NO_FAILOVER, MARKED, MARKED, "b", "a"),
        (SETTLED, FOLLOWED, FOLLOWED, "", ""),
    ],
)
def test_who_may_be_on_a_timeline_that_only_looks_the_same(held, a, b, of_a, of_b):
    seen = {"p": DOWN, "a": a, "b": b, "c": standby(50)}
    assert (twins_of("a", held, seen), twins_of("b", held, seen)) == (set(of_a), set(of_b))


@pytest.mark.parametrize("own", ["", "cleanup %r"])
def test_the_command_that_leaves_the_mark_is_added_once(own):
    command = leaving_the_mark(own)
    assert command != own and command.endswith(own) and leaving_the_mark(command) == command
