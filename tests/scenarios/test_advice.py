"""Each trouble of the runbook, and an operator who only pastes the first command that the product suggests."""

import signal

import pytest

from lab.archives import Archive
from lab.consumers import Subscriber
from lab.marks import cases
from lab.network import until

TROUBLES = {}


def trouble(verdict, **variables):
    """`verdict` is what `status` says of it."""

    def register(cause):
        TROUBLES[cause.__name__] = cause, verdict, variables

    return register


def change_password_by_hand(lab, primary):
    """With the old one still in the inventory, setup would ask which of the two is meant."""
    primary.sql("ALTER ROLE pgha_replicator PASSWORD 'other'")
    lab.vars["pgha_replication_password"] = "other"


def reset(*hosts):
    for host in hosts:
        host.sql("ALTER SYSTEM RESET ALL")
        host.reload()


@trouble("dead")
def the_primary_crashed(lab, p, a, b):
    p.kill()


@trouble("dead")
def the_primary_crashed_with_wal_of_its_own(lab, p, a, b):
    p.cut_from(a, b)
    p.sql("SET synchronous_commit = local", "CREATE TABLE forked ()")
    p.kill()
    p.heal()


@trouble("would_fail_over", pgha_auto_failover=False)
def the_primary_crashed_in_manual_mode(lab, p, a, b):
    p.kill()


@trouble("paused")
def the_primary_crashed_in_a_pause(lab, p, a, b):
    lab.play("pause", pgha_pause_reason="racks").ok()
    p.kill()


@trouble("at_risk")
def a_pause_was_forgotten(lab, p, a, b):
    lab.play("pause", pgha_pause_reason="racks").ok()


@trouble("unknown")
def the_shard_was_stopped(lab, p, a, b):
    lab.play("stop").ok()


@trouble("restarting", pgha_grace_seconds=15)
def the_primary_was_stopped_by_hand(lab, p, a, b):
    p.stop()


@trouble("demoted")
def the_primary_was_started_as_a_standby(lab, p, a, b):
    p.stop()
    p.run("install", "--owner=postgres", "/dev/null", f"{p.data_dir}/standby.signal")
    p.start()


@trouble("refused")
def the_primary_and_a_replica_crashed(lab, p, a, b):
    b.kill()
    p.kill()


@trouble("unknown")
def every_server_crashed(lab, p, a, b):
    for host in (b, a, p):
        host.kill()


@trouble("unknown")
def the_replicas_were_reset_and_the_primary_crashed(lab, p, a, b):
    reset(a, b)
    p.kill()


@trouble("unmanaged")
def every_member_was_reset(lab, p, a, b):
    reset(p, a, b)


@trouble("unknown")
def the_admin_role_was_locked_and_the_primary_crashed(lab, p, a, b):
    p.sql("ALTER ROLE pgha_admin NOLOGIN")
    a.catch_up_with(p)
    b.catch_up_with(p)
    p.kill()


@trouble("dead")
def the_replication_password_was_changed_and_the_primary_crashed(lab, p, a, b):
    change_password_by_hand(lab, p)
    a.catch_up_with(p)
    b.catch_up_with(p)
    p.kill()


@trouble("refused")
def a_stopped_replica_lost_its_signal_file_and_the_primary_crashed(lab, p, a, b):
    b.stop()
    (b.data / "standby.signal").unlink()
    p.kill()


@trouble("refused")
def a_replica_lost_its_vote_and_the_primary_crashed(lab, p, a, b):
    a.sql("SELECT pg_drop_replication_slot('pghaself_db2')")
    p.kill()


@trouble("no_ackers")
def both_replicas_crashed(lab, p, a, b):
    a.kill()
    b.kill()


@trouble("denied")
def the_primary_turns_the_controller_away(lab, p, a, b):
    hba = p.data / "pg_hba.conf"
    hba.write_text(f"host all pgha_admin all reject\n{hba.read_text()}")
    p.reload()


@trouble("at_risk")
def a_replica_turns_the_controller_away(lab, p, a, b):
    hba = a.data / "pg_hba.conf"
    hba.write_text(f"host all pgha_admin all reject\n{hba.read_text()}")
    a.reload()


@trouble("at_risk")
def the_replicas_would_turn_each_other_away(lab, p, a, b):
    for host in (a, b):
        hba = host.data / "pg_hba.conf"
        hba.write_text(f"host replication all 0.0.0.0/0 reject\n{hba.read_text()}")
        host.reload()


@trouble("at_risk")
def the_replication_password_was_changed_by_hand(lab, p, a, b):
    change_password_by_hand(lab, p)


@trouble("at_risk")
def a_replica_was_reset_and_restarted(lab, p, a, b):
    a.sql("ALTER SYSTEM RESET ALL")
    a.pg_ctl("restart")


@trouble("at_risk")
def a_replica_was_promoted_by_hand(lab, p, a, b):
    b.promote_by_hand(standby_list="nobody")


@trouble("at_risk")
def a_replica_was_pointed_elsewhere(lab, p, a, b):
    b.set(primary_conninfo="host=127.0.0.1 port=1")


@trouble("at_risk")
def a_replica_lost_its_password(lab, p, a, b):
    b.path(f"{b.data_dir}.pgha/pgpass").unlink()
    b.signal("walreceiver", signal.SIGTERM)
    until(lambda: not b.streams_from(p), "its stream to end")


@trouble("at_risk")
def a_replica_lost_its_disk(lab, p, a, b):
    b.kill()
    b.run("find", b.data_dir, "-mindepth", "1", "-delete")


@trouble("at_risk")
def a_replica_lost_its_slot_and_its_wal(lab, p, a, b):
    b.stop()
    p.sql("SELECT pg_drop_replication_slot('pgha_db3')")
    p.set(wal_keep_size=0)
    for _ in range(2):
        p.write_segments(2)
        p.sql("CHECKPOINT")


@trouble("at_risk")
def the_standby_list_was_emptied(lab, p, a, b):
    p.set(synchronous_standby_names="")


@trouble("at_risk")
def a_replica_has_too_few_connections(lab, p, a, b):
    p.set(max_connections=60)
    p.stop()
    p.start()
    until(lambda: a.value("SELECT pg_is_wal_replay_paused()") and b.value("SELECT pg_is_wal_replay_paused()"))


@trouble("at_risk", pgha_guard=True)
def a_guard_died(lab, p, a, b):
    a.signal("program.pyz", signal.SIGKILL)


@trouble("at_risk")
def the_inventory_has_a_new_member(lab, p, a, b):
    lab.add_hosts(1)


@cases("name", list(TROUBLES), quick=["the_primary_and_a_replica_crashed"])
def test_the_advice_leads_to_a_healthy_shard(lab, name):
    cause, verdict, variables = TROUBLES[name]
    hosts = lab.shard(**variables)
    cause(lab, *hosts)
    run = lab.play("status").failed()
    assert run.verdict == verdict
    assert lab.follow_advice(run)
    primary = lab.new_primary(*hosts)
    lab.assert_serves(primary, *(host for host in hosts if host is not primary))


@pytest.mark.soak
def test_a_hardened_shard_with_an_archive_and_a_subscriber_goes_through_every_change(lab):
    p, a, b = hosts = lab.shard(version=17, pgha_cooldown_seconds=0)
    p.sql("CREATE TABLE items (id bigint PRIMARY KEY)", "CREATE PUBLICATION items FOR TABLE items")
    Archive(lab, hosts, "cp")
    subscriber = Subscriber(lab, hosts)
    lab.play("setup", pgha_allow_restart=True).ok()
    lab.play("rehearse").ok()
    primary = lab.fail_over(p, diverge=False)
    lab.follow_advice(lab.play("status").failed())
    lab.play("restart").ok()
    primary = lab.primary_of(lab.play("status").ok())
    lab.assert_serves(primary, *(host for host in hosts if host is not primary))
    primary.sql("INSERT INTO items VALUES (1)")
    until(lambda: subscriber.rows == {1}, "the subscriber to catch up")


@pytest.mark.soak
def test_a_primary_that_was_reset_and_has_lost_its_only_replica(lab):
    p, a = lab.shard(2, plain=True)
    a.lose_disk()
    p.sql("ALTER SYSTEM RESET ALL")
    p.reload()
    declared = lab.paste(lab.play("status").failed(), "pgha_declare_primary=db1")
    assert declared.shard["primary"] == "db1"
    lab.follow_advice(declared)
    lab.assert_serves(p, a)


@pytest.mark.soak
def test_a_rejoin_that_the_only_acker_holds_up_offers_a_way_out(lab):
    p, a, b = lab.shard()
    winner = lab.fail_over(p)
    (other,) = {a, b} - {winner}
    other.cut_from(winner, action="reject")
    until(lambda: not winner.sql("SELECT FROM pg_stat_replication"), "the stream to end")
    stuck = lab.play("rejoin", "--limit", p.name).failed()
    assert f"That needs {other.name} to stream" in stuck.shard["reason"]
    lab.paste(stuck, "pgha_allow_degraded").ok()
    lab.assert_serves(winner, p)
    assert winner.show("synchronous_standby_names") == 'ANY 1 ("pgha_db1")'


@pytest.mark.soak
def test_a_pause_does_not_hide_a_promotion_by_hand(lab):
    p, a, b = lab.shard()
    lab.play("pause", pgha_pause_reason="racks").ok()
    p.kill()
    a.promote_by_hand()
    lab.wait_for_commits(a)
    refused = lab.play("failover").failed()
    assert "db2 runs as a primary that no run promoted" in refused.shard["reason"] and b.frozen
    assert lab.paste(refused, "pgha_declare_primary=db2").shard["primary"] == "db2"


@cases("old_primary", ["writable", "fenced", "down"], quick=[])
def test_a_primary_that_was_stopped_with_no_replica_to_ask_is_started(lab, old_primary):
    p, a, _w = lab.shard(2, witness=True, pgha_min_acks=0)
    p.power_off()
    lab.play("failover").ok()
    lab.wait_for_commits(a)
    p.power_on()
    if old_primary == "fenced":
        lab.play("failover").ok()
    if old_primary != "down":
        p.start()
    a.stop()
    status = lab.play("status").failed()
    assert status.verdict == "unknown"
    assert lab.follow_advice(status)[0] == "start"
    lab.assert_serves(a, p)


@pytest.mark.soak
def test_a_primary_that_crashed_with_no_replica_to_promote_is_started(lab):
    p, a, b = lab.shard()
    for host in (a, b):
        lab.hostvars[host.name]["pgha_promotable"] = False
    p.kill()
    refused = lab.play("status").failed()
    assert refused.verdict == "refused" and "pgha.shard.start" in refused.commands[0]
    lab.run_words(refused.commands[0])
    lab.assert_serves(p, a, b)
