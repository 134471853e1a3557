"""A primary dies, and the right replica takes over with every acknowledged commit."""

import signal
import time

import pytest

from lab.marks import cases
from lab.network import until

FAULTS = {
    "kill": (lambda host: host.kill(), lambda host: host.start()),
    "black_hole": (lambda host: host.cut_from(), lambda host: host.heal()),
    "reject": (lambda host: host.cut_from(action="reject"), lambda host: host.heal()),
    "sigstop": (lambda host: host.hang(), lambda host: host.wake()),
}


def assert_acknowledges_nothing(lab, deposed):
    """A writer's commit is seen to wait there, and no commit has been acknowledged since."""
    since = time.monotonic()
    waiting = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
    until(lambda: not deposed.writable or deposed.value(waiting), "a commit to wait")
    until(lambda: not deposed.sql("SELECT FROM pg_stat_replication WHERE sync_priority > 0"), "its ackers to be gone")
    assert not lab.ledger.sent_to(deposed.name, since)


@cases("version", [15, 18], quick=[15])
@cases("fault", FAULTS, quick=list(FAULTS)[::2])
def test_a_dead_primary_is_replaced_and_acknowledges_nothing_when_it_wakes(lab, fault, version):
    p, a, b = lab.shard(version=version)
    strike, relent = FAULTS[fault]
    strike(p)
    run = lab.start("failover", pause_before="Fence the old primary if it answers").paused()
    relent(p)
    assert_acknowledges_nothing(lab, p)
    winner = lab.primary_of(run.resume().ok())
    (other,) = {a, b} - {winner}
    assert run.verdict == "failed_over" and p.fenced
    assert run.roles == {"db1": "teardown", winner.name: "primary", other.name: "replica"}
    lab.assert_serves(winner, other)


@cases("version", [16, 17], quick=[])
def test_the_other_versions_fail_over(lab, version):
    p, *_ = lab.shard(version=version)
    p.kill()
    lab.assert_serves(lab.primary_of(lab.play("failover").ok()))


def test_a_healthy_shard_is_left_alone(lab):
    p, a, b = lab.shard()
    before = p.record
    for playbook in ("status", "failover", "setup"):
        run = lab.play(playbook).ok()
        assert (run.verdict, run.changed) == ("healthy", 0)
        assert "It could fail over now" in run.output
    assert p.record == a.record == b.record == before


def test_check_mode_says_what_it_would_do(lab):
    p, a, b = lab.shard()
    before = a.record
    p.kill()
    run = lab.play("failover", "--check").ok()
    assert (run.verdict, run.changed) == ("would_fail_over", 1)
    assert a.record == before and not (a.frozen or b.frozen or a.writable or b.writable)
    assert lab.play("status").failed().verdict == "dead"


def test_the_most_wal_wins_even_after_a_restart(lab):
    p, a, b = lab.shard()
    a.cut_from(p)
    p.write_segments(3)
    lab.wait_for_commits(p)
    p.kill()
    b.kill()
    b.start()
    assert lab.primary_of(lab.play("failover").ok()) is b
    lab.assert_serves(b, a)


@pytest.mark.soak
@pytest.mark.parametrize("preference", [{"pgha_promotable": "no"}, {"pgha_priority": "50"}])
def test_the_preferred_member_first_catches_up_from_the_furthest(lab, preference):
    p, a, b = lab.shard()
    lab.hostvars["db2"].update(preference)
    b.cut_from(p)
    lab.wait_for_commits(p, 20)
    p.kill()
    run = lab.play("failover").ok()
    assert "streams the rest from db2" in run.output
    lab.assert_serves(b, a)


@pytest.mark.soak
def test_a_preferred_member_that_cannot_catch_up_yields(lab):
    p, a, b = lab.shard()
    lab.hostvars["db3"]["pgha_priority"] = 200
    b.cut_from(p, a)
    lab.wait_for_commits(p, 20)
    p.kill()
    run = lab.start("failover").says("Promoted db2")
    b.heal()
    run.ok()
    lab.assert_serves(a, b)


@pytest.mark.soak
def test_losing_the_primarys_zone_loses_nothing(lab):
    p, neighbour, b, c = lab.shard(4, zones="aabc")
    assert p.show("synchronous_standby_names") == 'ANY 1 ("pgha_db3", "pgha_db4")'
    assert "survive the loss of: the primary; zone a; zone b; zone c" in lab.play("status").ok().output
    for host in (p, neighbour):
        host.cut_from(b, c, lab.controller)
    winner = lab.primary_of(lab.play("failover").ok())
    assert neighbour.streams_from(p)
    assert_acknowledges_nothing(lab, p)
    lab.assert_serves(winner, *({b, c} - {winner}))


@pytest.mark.soak
def test_two_acknowledgements_let_one_acker_die_with_the_primary(lab):
    p, a, b, c = lab.shard(4, pgha_acks=2)
    assert p.show("synchronous_standby_names").startswith("ANY 2 ")
    a.kill()
    p.kill()
    run = lab.play("failover", pgha_allow_degraded="orders").ok()
    lab.assert_serves(lab.primary_of(run), *({b, c} - {lab.primary_of(run)}))


@cases("hindrance", ["paused", "reader", "backlog"], quick=["paused"])
def test_no_position_is_trusted_while_a_receiver_runs(lab, hindrance):
    """P returns in the middle of the election. With replay held up, emptying primary_conninfo stops nothing."""
    p, a, b = lab.shard()
    if hindrance == "reader":
        a.set(max_standby_streaming_delay=-1)
        p.sql("CREATE TABLE held ()")
        a.catch_up_with(p)
        reader = a.connect()
        reader.cursor().execute("BEGIN; SELECT FROM held")
        p.sql("DROP TABLE held")
        until(lambda: a.value("SELECT count(*) FROM pg_locks WHERE NOT granted"), "replay to wait")
    else:
        a.sql("SELECT pg_wal_replay_pause()")
    if hindrance == "backlog":
        p.sql("CREATE TABLE bulk AS SELECT g FROM generate_series(1, 1500000) g")
    for host in (a, b):
        host.set(wal_receiver_timeout="60s")  # So that the receivers outlast the fault.
    b.cut_from(p)
    p.hang()
    run = lab.start("failover", pause_before="Decide on the primary and its ackers").paused()
    assert not a.processes("walreceiver") and not b.processes("walreceiver")
    p.wake()
    assert_acknowledges_nothing(lab, p)
    run.resume().ok()
    lab.assert_serves(a, b)


def test_a_segment_that_the_old_primary_archives_forks_nobody(lab):
    p, a, b = lab.shard()
    archive = lab.root / "archive"
    archive.mkdir()
    archive.chmod(0o777)
    restore = f"cp {archive}/%f %p"
    a.set(restore_command=restore)
    with (b.data / "postgresql.conf").open("a") as config:
        config.write(f"restore_command = '{restore}'\n")
    b.reload()
    lab.hostvars["db2"]["pgha_priority"] = 200
    p.cut_from()
    run = lab.start("failover", pause_before="Repoint the standbys").paused()
    p.sql("SET synchronous_commit = local", "CREATE TABLE forked ()")
    segment = p.value("SELECT pg_walfile_name(pg_switch_wal() - 1)")
    (archive / segment).write_bytes((p.data / "pg_wal" / segment).read_bytes())
    for _ in range(3):
        b.reload()  # Each wakes its startup process, to look for WAL.
    run.resume().ok()
    lab.assert_serves(a, b)
    assert b.value("SELECT to_regclass('forked')") is None
    assert a.show("restore_command") == b.show("restore_command") == restore
    assert "restore_command" not in (b.data / "postgresql.auto.conf").read_text()


@cases("ailment", ["no_connections", "cannot_commit"], quick=[])
def test_a_primary_that_is_up_but_useless_is_replaced_when_asked(lab, ailment):
    p, a, b = lab.shard(writers=False)
    if ailment == "cannot_commit":
        p.move_to_own_disk("/pg_wal")
    lab.start_writers([p, a, b])
    if ailment == "cannot_commit":
        p.block_disk("/pg_wal")
    else:
        p.signal("bin/postgres", signal.SIGSTOP)
    assert lab.play("status").failed().verdict == ailment
    lab.vars["pgha_auto_failover"] = False
    run = lab.play("failover").failed()
    assert "pgha_candidate=db" in run.output and not a.frozen
    assert lab.play("failover", pgha_candidate="db3").ok().verdict == "failed_over"
    lab.assert_serves(b, a)


def test_one_shards_trouble_stops_no_other(lab):
    p1, a1, _ = lab.shard(writers=False)
    lab.vars["pgha_grace_seconds"] = 600
    p2, *_ = shard = lab.shard(name="users")
    lab.hostvars["typo"] = {"pgha_shard": "broken", "pgha_port": "54x32"}
    p1.stop()
    p2.kill()
    run = lab.start("failover").says("users: Settled").says("orders: db1 cannot be reached")
    p1.start()
    assert run.failed().shards["broken"]["verdict"] == "invalid"
    assert run.shards["orders"]["primary"] == "db1" and not a1.writable
    lab.assert_serves(next(host for host in shard if host.name == run.shards["users"]["primary"]))
    assert list(lab.play("status", "--limit", "db3").ok().shards) == ["orders"]


@pytest.mark.soak
def test_the_sql_steps_run_on_a_control_host(lab):
    p, a, b = lab.shard()
    lab.vars["pgha_admin_networks"] = [b.address]
    lab.play("setup", pgha_control_host="db3").ok()
    p.kill()
    assert lab.play("failover").failed().verdict == "unknown"
    run = lab.play("failover", pgha_control_host="db3").ok()
    assert "orders: Promoted" in run.output
    lab.assert_serves(lab.primary_of(run))
