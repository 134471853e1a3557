"""Physical slots: enough WAL for every peer, and never a full disk."""

from lab.network import until

HELD = "SELECT coalesce(max({} - restart_lsn), 0) FROM pg_replication_slots"


def held(host):
    return host.value(HELD.format("pg_current_wal_lsn()" if host.writable else "pg_last_wal_replay_lsn()"))


def test_a_lagging_peer_can_follow_the_new_primary(lab):
    p, a, b = lab.shard()
    a.set(wal_keep_size=0)
    b.cut_from(p)
    p.write_segments(6)
    p.sql("CHECKPOINT")
    a.catch_up_with(p)
    a.sql("CHECKPOINT")
    p.kill()
    lab.play("failover").ok()
    lab.assert_serves(a, b)


def test_a_pass_advances_the_slots_on_standbys_and_reports_no_change(lab):
    p, a, b = lab.shard()
    assert a.slots == {"pgha_db1", "pgha_db3", "pghaself_db2"}
    p.write_segments(5)
    lab.assert_serves(p, a, b)
    assert "no pass has tended it" in lab.play("status", pgha_idle_slot_mb=16).failed().problems
    assert lab.play("failover").ok().changed == 0
    assert max(held(a), held(b)) < 16 << 20


def test_a_dead_replicas_slots_hold_no_more_than_their_allowance(lab):
    p, a, b = lab.shard()
    b.kill()
    p.write_segments(3)
    lab.watch(pgha_idle_slot_mb=100).says("Settled")
    assert min(held(p), held(a)) > 32 << 20
    p.write_segments(6)
    until(lambda: max(held(p), held(a)) < 32 << 20, "the slots to let go")
    assert p.show("max_slot_wal_keep_size") == "-1"
    b.start()
    lab.assert_serves(p, a, b)
