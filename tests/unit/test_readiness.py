"""Why status says that a shard could not fail over."""

from ansible_collections.pgha.shard.plugins.module_utils._decisions.report.health import readiness
from ansible_collections.pgha.shard.plugins.module_utils._decisions.rules import forced_rules

from fixtures import DOWN, primary, record, shard, standby

SEEN = {"p": primary(), "a": standby(), "b": standby()}


def test_a_missing_replica_is_named():
    assert readiness(shard(), record(), {**SEEN, "b": DOWN}, {}) == (
        False,
        "It could not fail over now: it would need b.",
    )


def test_a_forced_change_that_has_not_settled_is_not_blamed_on_the_replicas():
    ready, reason = readiness(shard(), record(*forced_rules(record())), SEEN, {})
    assert not ready
    assert "no replica is known yet to have all the commits of p" in reason
