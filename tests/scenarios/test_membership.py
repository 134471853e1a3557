"""Members that are added and retired, followers, and other people's physical slots."""

import pytest

from lab.marks import cases
from lab.network import until


def no_slot_for(name, *hosts):
    until(lambda: not any(f"pgha_{name}" in host.slots for host in hosts), f"the slots of {name} to go")


@pytest.mark.soak
def test_a_watch_takes_in_a_member_that_is_added_and_lets_go_of_those_that_are_retired(lab):
    p, a, b = lab.shard()
    watcher = lab.watch()
    (c,) = lab.add_hosts(1)
    lab.play("setup").ok()
    assert "db1 is the primary. Run" in lab.play("retire", pgha_retire_members="db1").failed().shard["reason"]
    assert lab.play("retire", "--check", pgha_retire_members="db2").ok().changed and a.streams_from(p)
    run = lab.play("retire", pgha_retire_members="db2").ok()
    assert set(run.roles) == {"db1", "db3", "db4"} and not a.answers() and (a.data / "PG_VERSION").exists()
    no_slot_for("db2", p, b, c)
    assert lab.play("retire", pgha_retire_members="db2").ok().changed == 0
    del lab.hostvars["db2"]
    lab.play("status").ok()

    p.power_off()
    winner = lab.new_primary(b, c)
    lab.assert_serves(winner, *({b, c} - {winner}))
    watcher.says("Settled").kill()
    (last,) = {b, c} - {winner}
    del lab.hostvars["db1"]
    assert lab.play("retire", pgha_retire_members="db1").ok().verdict == "healthy"
    assert "commits would wait" in lab.play("retire", pgha_retire_members=last.name).failed().shard["reason"]
    lab.assert_serves(winner, last)


@pytest.mark.soak
def test_a_replica_that_was_down_drops_the_slot_of_one_that_was_retired(lab):
    p, a, b, c = lab.shard(4)
    lab.watch()
    c.power_off()
    until(lambda: p.record["phase"] == "settled" and "db4" not in p.record["rules"][-1]["members"], "it to be dropped")
    b.stop()
    lab.play("retire", pgha_retire_members="db4").ok()
    b.start()
    no_slot_for("db4", p, a, b)
    lab.assert_serves(p, a, b)


@cases("version", [15, 18], quick=[])
def test_followers_cross_a_failover_keep_their_delay_and_count_for_nothing(lab, version):
    p, a, b = lab.shard(version=version)
    lab.hostvars["db2"]["pgha_priority"] = 200
    remote = lab.add_follower(pgha_priority=900)
    cascading = lab.add_follower(pgha_upstream="db3")
    delayed = lab.add_follower(pgha_settings={**lab.vars["pgha_settings"], "recovery_min_apply_delay": "8s"})
    run = lab.play("setup").ok()
    assert run.verdict == "healthy" and [run.roles[name] for name in ("db4", "db5", "db6")] == ["follower"] * 3
    assert p.show("synchronous_standby_names") == 'ANY 1 ("pgha_db2", "pgha_db3")' and cascading.streams_from(b)
    assert lab.play("setup").ok().changed == 0

    watcher = lab.watch()
    remote.cut_from()
    p.kill()
    lab.assert_serves(lab.new_primary(a), b)
    a.sql("CREATE TABLE after AS SELECT now()")
    remote.heal()
    for follower, upstream in ((remote, a), (cascading, b), (delayed, a)):
        until(lambda follower=follower: follower.value("SELECT to_regclass('after')"), f"{follower} to follow")
        assert follower.streams_from(upstream)
    assert delayed.value("SELECT clock_timestamp() - now >= '8 s' FROM after")

    lab.play("rejoin").ok()
    b.kill()
    until(lambda: cascading.streams_from(a), "it to do without its upstream")
    b.start()
    until(lambda: cascading.streams_from(b), "it to go back")
    watcher.kill()
    assert lab.play("rebuild", pgha_rebuild_members="db5").ok().roles["db5"] == "follower"
    assert lab.play("failover").ok().verdict == "healthy" and cascading.streams_from(b)


@pytest.mark.soak
@pytest.mark.parametrize("reachable", [True, False])
def test_a_follower_that_is_ahead_is_caught_up_with_or_else_rewound(lab, reachable):
    p, a, b = lab.shard()
    follower = lab.add_follower()
    lab.play("setup").ok()
    p.cut_from(a, b)
    p.sql("SET synchronous_commit = local", "CREATE TABLE unacknowledged ()")
    until(lambda: follower.value("SELECT to_regclass('unacknowledged')"), "it to be ahead")
    p.kill()
    if not reachable:
        follower.cut_from()
    winner = lab.primary_of(lab.play("failover").ok())
    assert bool(winner.value("SELECT to_regclass('unacknowledged')")) == reachable
    if not reachable:
        follower.heal()
        assert "db4 has left the shard's history" in lab.play("status").failed().problems
        lab.play("rejoin", "--limit", "db4").ok()
    lab.assert_serves(winner, follower)


@pytest.mark.soak
def test_a_replica_becomes_a_follower_and_a_replica_again(lab):
    p, a, b, c = lab.shard(4)
    lab.watch()
    for follower, ackers in ((True, ["db2", "db3"]), (False, ["db2", "db3", "db4"])):
        lab.hostvars["db4"]["pgha_follower"] = follower
        assert "another pgha_follower" in lab.play("status").failed().problems
        assert lab.play("setup").ok().verdict == "healthy"
        assert p.record["rules"] == [{**p.record["rules"][0], "members": ackers, "ackers": ackers}]
    lab.assert_serves(p, a, b, c)


def test_a_backup_tools_slot_is_reported_and_never_dropped(lab):
    p, a, b = lab.shard()
    for host in (p, b):
        host.sql("SELECT pg_create_physical_replication_slot('barman', true)")
    assert "physical slots barman are someone else's" in lab.play("status").ok().output
    run = lab.play("switchover", pgha_candidate="db2").ok()
    assert "lacks the old primary's physical slots barman" in run.shard["outcomes"]["db2"]
    a.write_segments(2)
    b.catch_up_with(a)
    assert "in slot barman, which is not the collection's" in lab.play("failover", pgha_idle_slot_mb=1).ok().problems
    assert "barman" in p.slots & b.slots


@pytest.mark.soak
def test_a_restored_copy_that_takes_a_members_place_is_not_counted(lab):
    p, a, b = lab.shard()
    copy = lab.add_machine("copy")
    lab.play("setup", pgha_replication_networks="10.77.0.0/24").ok()
    a.as_postgres("pg_basebackup", "-D", "/var/lib/postgresql/backup/data", "--checkpoint=fast")
    copy.run("cp", "-a", a.root / "lib/backup/data", f"{a.root}/lib/data.pgha", "/var/lib/postgresql/")
    a.kill()
    copy.start()
    until(lambda: copy.streams_from(p), "the copy to stream")
    problems = lab.play("status").failed().problems
    assert "takes acknowledgements from a client that is not a recorded acker" in problems
    assert "Something streams from db1 as db2, and is not db2" in problems
    lab.play("failover").ok()
    assert p.show("synchronous_standby_names") == 'ANY 1 ("pgha_db3")' and copy.streams_from(p)
    lab.assert_serves(p, b)
