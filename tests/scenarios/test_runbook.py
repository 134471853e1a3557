"""Each entry of the runbook shows what a run really prints, and its command cures."""

import pytest

from lab.consumers import Reader
from lab.manual import assert_shown, report_in
from lab.network import until

pytestmark = pytest.mark.soak


def shown(heading, run):
    assert_shown("docs/runbook.md", heading, report_in(run.failed()))
    return run


def test_the_shard_has_failed_over(lab):
    p, _a, _b = lab.shard(plain=True)
    lab.fail_over(p)
    assert lab.follow_advice(shown("The shard has failed over", lab.play("status"))) == ["rejoin"]


def test_a_replica_is_down(lab):
    _p, _a, b = lab.shard(plain=True)
    b.kill()
    lab.play("failover").ok()
    assert lab.follow_advice(shown("A replica is down", lab.play("status"))) == ["rejoin"]


def test_a_replica_does_not_stream(lab):
    p, a, b = lab.shard(plain=True)
    b.cut_from(p, action="reject")
    until(lambda: len(p.sql("SELECT FROM pg_stat_replication")) == 1, "the stream to end")
    lab.play("failover").ok()
    shown("A replica is up, and does not stream", lab.play("status"))
    b.heal()
    lab.assert_serves(p, a, b)


def test_two_primaries(lab):
    p, a, b = lab.shard(plain=True)
    a.promote_by_hand()
    lab.wait_for_commits(a)
    assert lab.follow_advice(shown("There are two primaries", lab.play("status"))) == ["failover", "rebuild"]
    assert p.writable and a.evidence and a.streams_from(p) and b.streams_from(p)


def test_commits_hang(lab):
    _p, a = lab.shard(2, plain=True)
    a.kill()
    assert lab.follow_advice(shown("Commits hang", lab.play("status"))) == ["rejoin"]


def test_the_failover_is_refused(lab):
    p, _a, b = lab.shard(plain=True)
    p.power_off()
    b.power_off()
    refused = shown("The primary is dead, and the failover is refused", lab.play("failover"))
    b.power_on()
    lab.assert_serves(lab.primary_of(lab.paste(refused, "failover").ok()))


def test_a_promotion_by_hand(lab):
    p, a, b = lab.shard(plain=True)
    lab.ledger.stop()
    for replica in (a, b):
        replica.catch_up_with(p)
    p.kill()
    a.promote_by_hand()
    lab.start_writers([p, a, b])
    refused = shown("Someone has promoted a replica by hand", lab.play("failover"))
    assert lab.follow_advice(lab.paste(refused, "pgha_declare_primary=db2"))
    lab.assert_serves(a, p, b)


def test_a_pause(lab):
    p, _a, _b = lab.shard(plain=True)
    lab.play("pause", pgha_pause_reason="Moving racks").ok()
    p.kill()
    paused = shown("The primary is dead, and nothing happens", lab.play("failover"))
    assert lab.follow_advice(paused) == ["resume", "failover", "rejoin"]


def test_a_password_that_is_wrong(lab):
    lab.shard(plain=True)
    shown("The controller cannot log in", lab.play("status", pgha_admin_password="another"))
    lab.play("status").ok()


def test_a_slot_with_no_copies(lab):
    hosts = lab.shard(plain=True)
    hosts[0].sql("CREATE TABLE items (id bigint PRIMARY KEY)")
    Reader(lab, hosts, slot="billing")
    lab.play("failover").ok()
    assert lab.follow_advice(shown("A logical slot is not ready", lab.play("status"))) == ["setup"]


def test_a_site_is_gone(lab):
    p, a, m, n = lab.shard(4, far=2, plain=True)
    p.power_off()
    a.power_off()
    until(lambda: not m.streams_from(p) and not n.streams_from(p), "the stream to end")
    refused = shown("The primary's site is gone", lab.play("failover"))
    lab.wait_for_commits(lab.primary_of(lab.paste(refused, "pgha_accept_data_loss").ok()))
