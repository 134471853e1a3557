import pytest
from ansible_collections.pgha.shard.plugins.module_utils._decisions.failover.disputes import explain_rivalry
from ansible_collections.pgha.shard.plugins.module_utils._decisions.record import Phase, Teardown, Timeline
from ansible_collections.pgha.shard.plugins.module_utils._decisions.repair.starting import (
    rivals_on_hosts,
    safe_to_start,
)

from fixtures import DOWN, FIRST, primary, record, shard, standby

BRANCH = (*FIRST, Timeline(2, 50))
PROMOTED, IDLE = primary(streaming="", standby_list="", timelines=BRANCH), primary(streaming="")


@pytest.mark.parametrize(
    ("p", "a", "timeline", "recorded", "rivals"),
    [
        (DOWN, DOWN, 1, {}, ""),
        (DOWN, DOWN, 2, {}, "a"),
        (IDLE, DOWN, 2, {}, "a"),
        (DOWN, PROMOTED, 2, {}, "a"),
        (DOWN, standby(timelines=BRANCH), 1, {}, "a"),
        (primary(streaming="b"), DOWN, 2, {}, ""),
        (DOWN, DOWN, 2, {"abandoned_timeline": 2}, ""),
        (DOWN, DOWN, 2, {"phase": Phase.PROMOTE}, ""),
    ],
)
def test_a_rival_counts_whether_or_not_it_answers(p, a, timeline, recorded, rivals):
    seen = {"p": p, "a": a, "b": standby()}
    assert rivals_on_hosts(record(**recorded), seen, {"p": FIRST, "a": BRANCH[:timeline]}) == set(rivals)


@pytest.mark.parametrize(("p", "rivals", "started"), [(IDLE, "", "ab"), (IDLE, "a", "a"), (DOWN, "a", "ab")])
def test_no_acker_is_started_for_a_primary_that_has_a_rival(p, rivals, started):
    assert safe_to_start(record(), {"p": p, "a": DOWN, "b": DOWN}, set(rivals), "ab") == list(started)


def test_a_standby_is_not_offered_before_the_member_that_it_may_have_followed():
    text = explain_rivalry(shard(), record(), {"p": IDLE, "a": DOWN, "b": standby(timelines=BRANCH)}, {"b"})
    assert text.index("a cannot be reached") < text.index("pgha.shard.start") < text.index("pgha_declare_primary=b")


@pytest.mark.parametrize(("on_disk", "rivals"), [({}, "a"), ({"a": FIRST}, "")])
def test_a_timeline_in_the_archive_may_be_that_of_a_host_that_was_not_examined(on_disk, rivals):
    assert rivals_on_hosts(record(), {"p": DOWN, "a": DOWN, "b": standby(aims_at=2)}, on_disk) == set(rivals)


def test_the_timeline_of_a_second_primary_that_is_out_already_makes_no_rival():
    seen = {"p": IDLE, "a": DOWN, "b": standby(timelines=BRANCH, aims_at=2)}
    assert rivals_on_hosts(record().with_teardown([Teardown("b")]), seen, {}) == set()
