"""Asynchronous shards, manual mode, degraded mode and force."""

import pytest

from lab.network import until


def test_an_asynchronous_shard_fails_over_and_says_what_may_be_lost(lab):
    p, a, b = lab.shard(pgha_durability="async", pgha_guard=False)
    assert p.show("synchronous_standby_names") == ""
    assert "may lose the latest commits" in lab.play("status").ok().output
    p.kill()
    run = lab.play("failover").ok()
    assert "any commits that db1 made past 0/" in run.shard["reason"]
    lab.wait_for_commits(lab.primary_of(run))
    assert lab.primary_of(run).show("synchronous_standby_names") == ""


@pytest.mark.soak
def test_a_timeline_that_died_with_its_primary_is_not_used_again(lab):
    p, a, b, c = lab.shard(4, pgha_durability="async", pgha_guard=False)
    a.cut_from(b, c)
    p.kill()
    lab.play("failover", pgha_candidate=a.name).ok()
    a.power_off()
    run = lab.play("failover", pgha_candidate=b.name).ok()
    assert run.shard["members"][b.name]["timeline"] == 3
    until(lambda: c.streams_from(b), "the standby to follow")
    c.catch_up_with(b)


def test_manual_mode_waits_for_a_candidate(lab):
    p, a, b = lab.shard()
    lab.vars["pgha_auto_failover"] = "no"
    p.kill()
    run = lab.play("failover").failed()
    assert (run.verdict, run.changed) == ("would_fail_over", 0)
    lab.hostvars["db2"]["pgha_promotable"] = False
    assert "db2 cannot be promoted" in lab.play("failover", pgha_candidate="db2").failed().shard["reason"]
    lab.play("failover", pgha_candidate="db3").ok()
    lab.assert_serves(b, a)


@pytest.mark.soak
def test_with_two_members_writes_wait_until_degraded_mode_is_allowed(lab):
    p, a = lab.shard(2)
    p.kill()
    run = lab.play("failover").failed()
    assert run.verdict == "no_ackers" and "pgha_allow_degraded=orders" in run.shard["reason"]
    until(lambda: a.value("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'"), "a commit to wait")
    assert not lab.ledger.sent_to("db2")
    assert "takes the names of shards" in lab.play("failover", pgha_allow_degraded=True).failed().output
    lab.play("failover", pgha_allow_degraded=["orders"]).ok()
    lab.assert_serves(a)
    assert lab.play("failover").ok().changed == 0
    assert "It is degraded" in lab.play("status").failed().problems
    lab.add_hosts(1)
    lab.play("setup")
    assert a.show("synchronous_standby_names") == 'ANY 1 ("pgha_db3")'


@pytest.mark.soak
@pytest.mark.parametrize("consent", [{"pgha_accept_data_loss": "orders"}, {"pgha_failover_policy": "corroborated"}])
def test_force_goes_on_without_an_acker_and_keeps_it_out(lab, consent):
    p, a, b, c = lab.shard(4)
    lab.play("setup", **consent).ok()
    a.kill()
    p.kill()
    run = lab.play("failover", **consent).ok()
    assert run.roles["db1"] == run.roles["db2"] == "teardown" and "are lost" in run.shard["reason"]
    lab.wait_for_commits(lab.primary_of(run))
    a.start()
    assert "pgha.shard.rebuild --limit db2" in lab.play("failover").ok().problems
    assert not a.streams_from(lab.primary_of(run))


@pytest.mark.soak
def test_force_is_the_way_out_for_a_primary_that_has_lost_its_quorum(lab):
    p, a, b = lab.shard()
    a.kill()
    b.kill()
    run = lab.play("failover", pgha_allow_degraded="orders").failed()
    assert (run.verdict, run.changed) == ("no_ackers", 0) and "pgha_accept_data_loss=orders" in run.shard["reason"]
    run = lab.play("failover", pgha_allow_degraded="orders", pgha_accept_data_loss="orders").ok()
    assert run.roles == {"db1": "primary", "db2": "teardown", "db3": "teardown"}
    lab.assert_serves(p)


def test_a_primary_that_comes_up_as_a_standby_may_win(lab):
    p, a, b = lab.shard()
    lab.vars["pgha_auto_failover"] = False
    p.stop()
    (p.data / "standby.signal").touch()
    p.start()
    run = lab.play("failover").ok()
    assert run.roles == {"db1": "primary", "db2": "replica", "db3": "replica"}
    lab.assert_serves(p, a, b)


def test_a_member_promoted_by_hand_is_never_the_candidate(lab):
    p, a, b, c = lab.shard(4)
    lab.hostvars["db2"]["pgha_priority"] = 200
    a.sql("SELECT pg_promote()")
    lab.wait_for_commits(p)
    p.kill()
    run = lab.play("failover").ok()
    assert run.roles["db2"] == "teardown" and "pgha.shard.rebuild --limit db2" in run.problems
    assert not lab.ledger.sent_to("db2")
    lab.assert_serves(lab.primary_of(run), *({b, c} - {lab.primary_of(run)}))


@pytest.mark.soak
def test_a_member_promoted_by_hand_does_not_count_if_it_took_commits_along(lab):
    p, a, b = lab.shard()
    b.cut_from(p)
    lab.wait_for_commits(p, 20)
    p.kill()
    a.sql("SELECT pg_promote()")
    assert "A failover needs db2 (" in lab.play("failover").failed().shard["reason"]
    assert not b.writable
