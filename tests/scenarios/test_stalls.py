"""A primary that is up and serves nobody, and the patience with one that is silent."""

import signal
import time

import pytest

from lab.marks import cases
from lab.network import until

SOON = {"pgha_stalled_after_seconds": 4}


def kinds(host):
    return [event["kind"] for event in host.record["history"]]


@cases("playbook", ["watch", "failover"], quick=["watch"])
@cases("disk", ["/pg_wal", ""], quick=[""])
def test_a_hung_disk_is_replaced(lab, disk, playbook):
    p, a, b = hosts = lab.shard(writers=False, **SOON)
    p.move_to_own_disk(disk)
    lab.start_writers(hosts)
    watcher = lab.watch() if playbook == "watch" else None
    p.block_disk(disk)
    run = watcher or lab.play("failover").ok()
    run.says("db1 has served nobody for 4 s: " + "its WAL writes hang." * bool(disk))
    winner = lab.new_primary(a, b)
    lab.assert_serves(winner, *{a, b} - {winner})
    until(lambda: not p.answers(), "the old primary to turn clients away")


def test_a_primary_that_has_lost_its_replicas_is_replaced(lab):
    p, a, b = lab.shard(**SOON)
    watcher = lab.watch()
    p.cut_from(a, b)
    watcher.says("it has lost all its replicas").says("Fenced db1")
    winner = lab.new_primary(a, b)
    lab.assert_serves(winner, *{a, b} - {winner})
    assert "nothing acknowledged was lost" in winner.record["history"][-1]["why"]


@pytest.mark.soak
def test_it_stays_while_the_replicas_could_not_stream_from_each_other(lab):
    p, a, b = lab.shard(**SOON)
    p.cut_from(a, b)
    a.cut_from(b)
    until(lambda: not p.sql("SELECT FROM pg_stat_replication"), "the streams to end")
    run = lab.play("failover").failed()
    assert (run.verdict, run.changed) == ("no_ackers", 0)
    p.heal()
    lab.assert_serves(p, a, b)


@pytest.mark.soak
def test_it_stays_if_the_replicas_reach_it_and_only_do_not_stream(lab):
    p, a, b = lab.shard(**SOON)
    for replica in (a, b):
        replica.signal("walreceiver", signal.SIGSTOP)
    until(lambda: not p.sql("SELECT FROM pg_stat_replication"), "the streams to end")
    assert lab.play("failover").failed().verdict == "no_ackers" and kinds(p) == ["adoption"]


@cases("hold", ["pause", "manual"], quick=[])
def test_a_stall_waits_for_a_candidate_where_a_death_would(lab, hold):
    p, a, b = lab.shard(**SOON)
    if hold == "pause":
        lab.play("pause", pgha_pause_reason="work").ok()
    lab.vars["pgha_auto_failover"] = hold == "pause"
    p.cut_from(a, b)
    until(lambda: not p.sql("SELECT FROM pg_stat_replication"), "the streams to end")
    assert lab.play("failover").failed().verdict == {"pause": "paused", "manual": "would_fail_over"}[hold]
    lab.play("failover", pgha_candidate=b.name).ok()
    lab.assert_serves(b, a)


@pytest.mark.soak
def test_a_primary_that_takes_no_login_stays_only_while_its_old_sessions_commit(lab):
    p, a, b = hosts = lab.shard(**SOON)
    p.signal("bin/postgres", signal.SIGSTOP)
    assert lab.play("failover").failed().verdict == "no_connections"
    lab.ledger.stop()
    winner = lab.primary_of(lab.play("failover").ok())
    assert winner is not p and not lab.ledger.missing_from(winner.sql("SELECT id FROM ledger"))
    lab.start_writers(hosts[1:])
    lab.assert_serves(winner, *{a, b} - {winner})


@pytest.mark.soak
def test_an_asynchronous_primary_that_keeps_stepping_down_is_replaced(lab):
    p, a, b = lab.shard(pgha_durability="async", pgha_guard_seconds=5)
    watcher = lab.watch()
    p.cut_from(a, b)
    watcher.says("it keeps stepping down")
    winner = lab.new_primary(a, b)
    lab.wait_for_commits(winner)
    assert kinds(winner) == ["adoption", "rollback", "failover"]


@pytest.mark.soak
def test_an_asynchronous_primary_with_a_hung_disk_never_commits_beside_its_successor(lab):
    p, a, b = hosts = lab.shard(writers=False, pgha_durability="async", pgha_guard_seconds=5, **SOON)
    p.move_to_own_disk("")
    lab.start_writers(hosts)
    lab.watch()
    p.block_disk("")
    winner = lab.new_primary(a, b)
    lab.wait_for_commits(winner)
    p.unblock_disk()
    lab.wait_for_commits(winner, 30)
    assert max(commit.acknowledged for commit in lab.ledger.sent_to(p.name)) < lab.ledger.sent_to(winner.name)[0].sent


@cases("fault", ["hang", "cut_from"], quick=[])
def test_a_patient_shard_outlasts_a_migration(lab, fault):
    p, a, b = lab.shard()
    lab.vars["pgha_dead_after_seconds"] = "20"
    assert lab.play("setup").ok().verdict == "healthy"
    assert a.show("wal_receiver_timeout") == "20s" and "tcp_user_timeout=20000" in a.show("primary_conninfo")
    del lab.vars["pgha_dead_after_seconds"]
    watcher = lab.watch()
    getattr(p, fault)()
    time.sleep(11)
    p.wake() if fault == "hang" else p.heal()
    lab.assert_serves(p, a, b)
    assert "Froze" not in watcher.output
    getattr(p, fault)()
    winner = lab.new_primary(a, b)
    lab.assert_serves(winner)
    watcher.says("Settled")
    p.kill()
    p.heal()
    lab.play("rejoin").ok()
    assert p.show("wal_receiver_timeout") == "20s"


@pytest.mark.soak
def test_an_impatient_shard_fails_over(lab):
    p, a, b = lab.shard(pgha_dead_after_seconds=1)
    assert a.show("wal_receiver_timeout") == "1s"
    lab.watch(pgha_watch_seconds=0)
    p.cut_from()
    lab.assert_serves(lab.new_primary(a, b))
