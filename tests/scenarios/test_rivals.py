"""A member that was promoted by hand, and may be down. Starting servers never gives its commits up unasked."""

import pytest

from lab.archives import Archive
from lab.lab import loses_data
from lab.marks import cases
from lab.network import until


def promoted_beside_a_dead_primary(lab, hosts):
    """It has acknowledged commits of its own, and the writers have stopped."""
    p, a, b = hosts
    lab.ledger.stop()
    for replica in (a, b):
        replica.catch_up_with(p)
    p.kill()
    a.promote_by_hand()
    a.sql("CREATE TABLE by_hand AS SELECT 1 AS id")


def keep_its_commits(lab, refused, hosts):
    p, a, b = hosts
    assert refused.verdict == "refused" and "pgha_declare_primary=db2" in refused.commands[0]
    lab.follow_advice(lab.run_words(refused.commands[0]))
    lab.start_writers(hosts)
    lab.assert_serves(a, p, b)
    assert a.sql("TABLE by_hand") == [(1,)]


@cases(
    "case",
    [
        ("start", "crashed", 15),
        ("start", "running", 15),
        ("start", "stopped", 18),
        ("heal", "crashed", 18),
        ("failover", "crashed", 16),
    ],
    quick=[("start", "crashed", 15)],
)
def test_the_old_primary_stays_down_and_the_promoted_member_can_be_declared(lab, case):
    playbook, state, version = case
    p, a, b = hosts = lab.shard(version=version, pgha_grace_seconds=0)
    promoted_beside_a_dead_primary(lab, hosts)
    {"crashed": a.kill, "stopped": a.stop, "running": a.answers}[state]()
    if playbook != "failover":  # That reads no disks, so it needs a record from a server that runs.
        b.kill()
    refused = lab.play(playbook).failed()
    assert not p.answers() and a.writable == (state == "running")
    keep_its_commits(lab, refused, hosts)


@cases(
    "case",
    [("rejoin", "crashed"), ("rebuild", "crashed"), ("heal", "crashed"), ("heal", "stopped"), ("heal", "running")],
    quick=[("rejoin", "crashed")],
)
def test_an_old_primary_that_has_booted_is_given_no_acker(lab, case):
    playbook, state = case
    p, a, b = hosts = lab.shard()
    promoted_beside_a_dead_primary(lab, hosts)
    {"crashed": a.kill, "stopped": a.stop, "running": a.answers}[state]()
    b.kill()
    p.start()
    refused = lab.play(playbook, "--limit", "db3").failed()
    if not a.answers():
        assert "a timeline that no run began" in refused.shard["reason"] and not loses_data(refused.commands[0])
        refused = lab.run_words(refused.commands[0]).failed()
    assert not b.answers()
    keep_its_commits(lab, refused, hosts)


@pytest.mark.soak
def test_heal_starts_no_primary_beside_a_promoted_member_that_was_stopped(lab):
    p, a, _b = hosts = lab.shard(pgha_grace_seconds=0)
    promoted_beside_a_dead_primary(lab, hosts)
    a.stop()
    refused = lab.play("heal").failed()
    assert not (p.answers() or a.answers()) and "a timeline that no run began" in refused.shard["reason"]
    keep_its_commits(lab, lab.run_words(refused.commands[0]).failed(), hosts)


@pytest.mark.soak
def test_the_member_that_was_promoted_is_offered_and_not_a_standby_with_some_of_its_wal(lab):
    _p, a, b = hosts = lab.shard(pgha_grace_seconds=0)
    archive = Archive(lab, hosts, "cp")
    promoted_beside_a_dead_primary(lab, hosts)
    archive.drain(a)
    until(lambda: b.value("SELECT to_regclass('by_hand')"), "db3 to replay that from the archive")
    a.sql("CREATE TABLE later AS SELECT 2 AS id")
    a.kill()
    status = lab.play("status").failed()
    assert "db2 cannot be reached, and may have more" in status.shard["reason"]
    keep_its_commits(lab, lab.run_words(status.commands[0]).failed(), hosts)
    assert a.sql("TABLE later") == [(2,)]
    archive.assert_restores(a)


@cases("standby", ["loyal", "followed"], quick=[])
def test_the_old_primary_is_started_once_it_is_declared(lab, standby):
    p, a, b = hosts = lab.shard(pgha_grace_seconds=0)
    archive = Archive(lab, hosts, "cp") if standby == "followed" else None
    promoted_beside_a_dead_primary(lab, hosts)
    if archive:
        archive.drain(a)
        until(lambda: b.value("SELECT to_regclass('by_hand')"), "db3 to replay that from the archive")
    a.kill()
    assert "can name only the recorded primary" in lab.play("start", pgha_declare_primary="db2").failed().output
    assert lab.play("start", "--check").failed().verdict == "refused" and not a.answers()
    declared = lab.paste(lab.play("start").failed(), "pgha_declare_primary=db1")
    assert p.writable and declared.roles["db2"] == "teardown"
    lab.follow_advice(declared)
    assert (a.evidence[0] / "data").exists()
    assert [host.value("SELECT to_regclass('by_hand')") for host in hosts] == [None] * 3


@pytest.mark.soak
def test_a_stopped_second_primary_is_reported_as_one_beside_a_primary_that_commits(lab):
    p, a, _b = hosts = lab.shard(writers=False)
    a.promote_by_hand()
    a.kill()
    run = lab.play("rejoin").failed()
    assert "The shard lacks any commit in it" in run.output
    assert lab.follow_advice(run) == ["rebuild"]
    lab.start_writers(hosts)
    lab.assert_serves(p)


@pytest.mark.soak
def test_the_grace_after_a_boot_does_not_hide_it(lab):
    _p, _a, b = hosts = lab.shard(pgha_grace_seconds=3600)
    promoted_beside_a_dead_primary(lab, hosts)
    b.stop()
    b.start()
    status = lab.play("status").failed()
    assert status.verdict == "restarting" and "db2 runs as a primary that no run promoted" in status.shard["reason"]


@cases("choice", ["db1", "db2"], quick=[])
def test_its_timeline_in_the_archive_is_heeded_while_its_host_is_off(lab, choice):
    p, a, b = hosts = lab.shard(pgha_grace_seconds=0)
    Archive(lab, hosts, "cp")
    promoted_beside_a_dead_primary(lab, hosts)
    until(lambda: (b.data / "pg_wal/00000002.history").exists(), "db3 to find the timeline")
    b.kill()
    a.power_off()
    refused = lab.play("start").failed()
    assert "a timeline that no run began" in refused.shard["reason"] and not p.answers()
    if choice == "db1":
        lab.paste(refused, "pgha_declare_primary=db1")
        lab.start_writers([p, b])
        lab.assert_serves(p, b)
    else:
        a.power_on()
        keep_its_commits(lab, lab.run_words(refused.commands[0]).failed(), hosts)


@pytest.mark.soak
def test_an_old_mistake_is_not_the_first_choice_after_a_power_cut(lab):
    p, a, b = lab.shard()
    a.sql("SELECT pg_promote()")
    a.stop()
    lab.wait_for_commits(p, 50)
    p.kill()
    b.kill()
    refused = lab.play("start").failed()
    assert "choosing db2 may also give up acknowledged commits" in refused.shard["reason"]
    assert "shut down cleanly" not in lab.play("status").failed().shard["reason"]
    lab.follow_advice(lab.run_words(refused.commands[0]))
    lab.assert_serves(b, p, a)


@cases("damage", ["emptied", "control file"], quick=[])
def test_start_points_to_rebuild_for_a_replica_that_no_rewind_would_mend(lab, damage):
    p, a, b = lab.shard()
    b.kill()
    if damage == "emptied":
        b.run("find", b.data_dir, "-mindepth", "1", "-delete")
    else:
        control = b.data / "global/pg_control"
        control.write_bytes(control.read_bytes()[:40] + b"\7" * 8152)
    assert lab.follow_advice(lab.play("start").failed()) == ["rebuild"]
    lab.assert_serves(p, a, b)


@cases("case", [("running", "db2"), ("crashed", "db2"), ("crashed", "db1"), ("off", "db1")], quick=[("crashed", "db2")])
def test_once_a_run_has_seen_it_the_old_primary_that_boots_commits_nothing(lab, case):
    state, choice = case
    p, a, b = hosts = lab.shard(pgha_grace_seconds=0)
    promoted_beside_a_dead_primary(lab, hosts)
    assert "frozen until you choose" in lab.play("failover").failed().shard["reason"]
    {"crashed": a.kill, "off": a.power_off, "running": a.answers}[state]()
    p.start()
    refused = lab.play("failover").failed()
    assert not p.sql("SELECT FROM pg_stat_replication") and not b.value("SHOW primary_conninfo")
    if choice == "db2":
        keep_its_commits(lab, refused if a.answers() else lab.run_words(refused.commands[0]).failed(), hosts)
        return
    p.kill()
    lab.paste(lab.play("status").failed(), "pgha_declare_primary=db1")
    lab.start_writers([p, b])
    lab.assert_serves(p, b)


@pytest.mark.soak
def test_a_replica_that_was_pointed_at_it_goes_on_acknowledging(lab):
    _p, a, b = hosts = lab.shard(pgha_grace_seconds=0)
    promoted_beside_a_dead_primary(lab, hosts)
    b.set(primary_conninfo=b.value("SHOW primary_conninfo").replace(hosts[0].address, a.address), primary_slot_name="")
    a.set(synchronous_standby_names="*")
    until(lambda: a.sql("SELECT FROM pg_stat_replication WHERE sync_state = 'sync'"), "db3 to follow it")
    refused = lab.play("failover").failed()
    a.sql("SET statement_timeout = '20s'", "CREATE TABLE later ()")
    assert a.sql("SELECT FROM pg_stat_replication WHERE sync_state = 'sync'")
    keep_its_commits(lab, refused, hosts)


@pytest.mark.soak
def test_a_replica_that_was_away_is_named_and_is_frozen_when_it_is_back(lab):
    p, a, b, c = lab.shard(4, pgha_grace_seconds=0)
    c.power_off()
    promoted_beside_a_dead_primary(lab, (p, a, b))
    assert "can commit with one that was away (db4)" in lab.play("failover").failed().shard["reason"]
    c.reboot()
    assert "was away" not in lab.play("failover").failed().shard["reason"] and c.frozen


@pytest.mark.soak
def test_start_does_not_suggest_itself_for_a_promoted_member_that_was_wiped(lab):
    p, a, b = hosts = lab.shard(pgha_grace_seconds=0)
    promoted_beside_a_dead_primary(lab, hosts)
    lab.play("failover").failed()
    a.kill()
    a.run("find", a.data_dir, "-mindepth", "1", "-delete")
    refused = lab.play("start").failed()
    assert "pgha_declare_primary=db1" in refused.commands[0]
    lab.follow_advice(lab.run_words(refused.commands[0]))
    lab.start_writers(hosts)
    lab.assert_serves(p, a, b)
