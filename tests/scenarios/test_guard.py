"""A cut-off primary steps down by itself, and a healthy one never does."""

import signal
import time

import pytest

from lab.marks import cases
from lab.network import until

TTL = 6
ASYNC = {"pgha_durability": "async", "pgha_guard_seconds": TTL}


def stays_up(lab, primary, ttls=2.5):
    started = primary.value("SELECT pg_postmaster_start_time()")
    time.sleep(ttls * TTL)
    lab.wait_for_commits(primary)
    assert primary.value("SELECT pg_postmaster_start_time()") == started and not primary.fenced


def assert_never_two_primaries(lab, old, new):
    lab.wait_for_commits(new)
    assert lab.ledger.sent_to(old.name)[-1].acknowledged < lab.ledger.sent_to(new.name)[0].sent


@pytest.mark.soak
def test_it_needs_no_controller_nor_every_replica_and_is_restored_after_stepping_down(lab):
    p, a, b = lab.shard(**ASYNC)
    assert lab.play("setup").ok().changed == 0
    lab.hostvars["db2"]["pgha_priority"] = 200
    lab.controller.cut_from(p, a, b)
    stays_up(lab, p)
    a.kill()
    stays_up(lab, p)
    b.cut_from(p)
    until(lambda: p.fenced and p.answers(), "it to step down")
    a.start()
    b.heal()
    lab.controller.heal()
    assert lab.play("failover").ok().roles == {"db1": "primary", "db2": "replica", "db3": "replica"}
    lab.assert_serves(p, a, b)
    stays_up(lab, p, 1.5)


@cases("version", [15, 18], quick=[15])
@cases("action", ["drop", "reject"], quick=["drop"])
def test_an_isolated_primary_is_read_only_before_its_successor_takes_a_write(lab, action, version):
    p, a, b = lab.shard(version=version, **ASYNC)
    watcher = lab.watch()
    time.sleep(TTL)  # So that it is a confirmation that is waited out, and not the replicas' start.
    p.cut_from(action=action)
    winner = lab.new_primary(a, b)
    assert_never_two_primaries(lab, p, winner)
    watcher.says("until the old primary's guard has made it step down").kill()
    assert p.fenced
    p.heal()
    p.signal("program.pyz", signal.SIGKILL)
    assert lab.play("rejoin").ok().verdict == "healthy" and p.processes("program.pyz")


@pytest.mark.soak
def test_a_primary_that_has_been_replaced_steps_down_at_once(lab):
    """With a ttl that outlasts the test, and a synchronous shard, which does not wait for it."""
    p, a, b = lab.shard(pgha_guard=True, pgha_guard_seconds=600)
    p.cut_from()
    run = lab.play("failover").ok()
    assert "Waiting" not in run.output and not p.fenced
    p.heal()
    until(lambda: p.fenced and not p.answers(), "it to step down")
    lab.assert_serves(lab.primary_of(run))


@pytest.mark.soak
def test_a_guard_that_is_gone_or_was_stalled_harms_nothing(lab):
    p, a, b = lab.shard(**ASYNC)
    a.signal("program.pyz", signal.SIGKILL)
    p.signal("program.pyz", signal.SIGSTOP)
    stays_up(lab, p, 2)
    problems = lab.play("status").failed().problems
    assert "The guard of db1 does not run" in problems and "The guard of db2 does not run" in problems
    p.signal("program.pyz", signal.SIGCONT)
    stays_up(lab, p, 0.5)
    assert lab.play("setup").ok().verdict == "healthy"
    assert lab.play("setup", pgha_guard=False).ok().verdict == "healthy"
    assert not any(host.processes("program.pyz") for host in (p, a, b))


@pytest.mark.soak
def test_with_one_standby_it_stays_up_and_a_failover_needs_a_fence(lab):
    p, a = lab.shard(2, **ASYNC)
    p.cut_from()
    stays_up(lab, p, 1.5)
    run = lab.play("failover").failed()
    assert run.verdict == "would_fail_over" and "it goes on committing" in run.shard["reason"]
    assert "Nothing else would stop db1" in lab.play("failover", pgha_fence_hook="false").failed().shard["reason"]
    assert not (a.writable or a.frozen)
    hook = f"sh -c 'touch {lab.root}/asked; until [ -e {lab.root}/off ]; do sleep 0.05; done'"
    run = lab.start("failover", pgha_fence_hook=hook)
    until((lab.root / "asked").exists, "the hook")
    p.power_off()
    (lab.root / "off").touch()
    assert run.ok().verdict == "failed_over"
    assert_never_two_primaries(lab, p, a)


@pytest.mark.soak
def test_in_manual_mode_silence_is_no_reason(lab):
    p, a, b = lab.shard(**ASYNC, pgha_auto_failover=False)
    p.cut_from()
    stays_up(lab, p)
    assert lab.play("failover", pgha_auto_failover=True).failed().verdict == "would_fail_over"
    lab.play("failover", pgha_candidate="db2").ok()
    lab.wait_for_commits(a)


@pytest.mark.soak
def test_under_corroborated_it_takes_every_standby(lab):
    p, a, b = lab.shard(**ASYNC, pgha_failover_policy="corroborated")
    watcher = lab.watch()
    for host in (p, a):
        host.cut_from(b, lab.controller)
    assert_never_two_primaries(lab, p, lab.new_primary(b))
    assert "Waiting" in watcher.output


@pytest.mark.soak
def test_under_systemd_a_deposed_primary_that_reboots_takes_no_write(lab):
    p, a, b = hosts = lab.add_hosts(systemd=True)
    lab.vars.update(ASYNC)
    lab.play("setup").ok()
    lab.open_to_tests(hosts)
    lab.start_writers(hosts, pause=0.01)
    p.run("systemctl", "restart", "postgresql@15-main")
    lab.wait_for_commits(p)
    p.power_off()
    winner = lab.primary_of(lab.play("failover").ok())
    p.power_on()
    until(p.answers, "systemd to start it")
    assert_never_two_primaries(lab, p, winner)
    assert p.fenced
    assert lab.play("rejoin").ok().verdict == "healthy"
    # And one that is cut off steps down through its unit.
    winner.cut_from()
    until(lambda: winner.fenced and winner.answers(), "it to step down")


def test_a_replica_that_streams_and_has_no_connection_to_spare_is_no_reason_to_step_down(lab):
    p, a, b = lab.shard(**ASYNC)
    guards = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name ~ '^pgha-guard of'"
    p.sql("ALTER DATABASE postgres CONNECTION LIMIT 0")
    for replica in (a, b):
        replica.catch_up_with(p)
        replica.sql(guards)
    stays_up(lab, p, 2)
    run = lab.play("status").failed()
    assert "The guard of db1 cannot ask db2, db3 to confirm it" in run.problems


@pytest.mark.soak
def test_a_guard_is_armed_only_once_its_peers_answer_it(lab):
    p, a, b = lab.shard()
    b.cut_from(a, action="reject")
    run = lab.play("setup", **ASYNC).failed()
    assert "that of db2 gets no answer from db3" in run.shard["reason"] and not p.record["guard"]["seconds"]
    assert p.show("synchronous_standby_names")
    b.heal()
    assert lab.play("setup", **ASYNC).ok().verdict == "healthy"


@pytest.mark.soak
def test_the_guard_works_where_nobody_may_connect_to_the_database_postgres_by_default(lab):
    p, a, b = lab.shard()
    p.sql("REVOKE CONNECT ON DATABASE postgres FROM PUBLIC")
    lab.vars.update(ASYNC)
    assert lab.play("setup").ok().verdict == "healthy"
    stays_up(lab, p, 2)
    p.sql("REVOKE CONNECT ON DATABASE postgres FROM pgha_replicator")
    run = lab.play("status").failed()
    assert "The guard of db1 cannot ask db2, db3" in run.problems
    assert lab.paste(run, "setup").ok().verdict == "healthy"


@pytest.mark.soak
def test_a_primary_that_has_lost_its_record_and_its_marker_still_steps_down(lab):
    p, a, b = lab.shard(**ASYNC)
    p.sql("SET pgha.record = ''", "ALTER SYSTEM RESET pgha.record", "SELECT pg_drop_replication_slot('pghaself_db1')")
    p.cut_from()
    assert_never_two_primaries(lab, p, lab.primary_of(lab.play("failover").ok()))
    assert p.fenced
