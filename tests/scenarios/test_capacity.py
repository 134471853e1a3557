"""max_connections and its relatives, of which a standby needs as much as its primary."""

import pytest

from lab.marks import cases
from lab.network import run, until


def raise_on(host, **settings):
    host.set(**settings)
    host.stop()
    host.start()


def outgrow(primary, *standbys, **settings):
    raise_on(primary, **settings)
    for standby in standbys:
        until(lambda standby=standby: standby.value("SELECT pg_get_wal_replay_pause_state() = 'paused'"), "the pause")


@cases("version", [15, 16, 17, 18], quick=[15])
def test_standbys_that_paused_for_want_of_capacity_are_restarted_by_the_failover_and_never_shut_down(lab, version):
    p, a, b = lab.shard(version=version)
    outgrow(p, a, b, max_connections=60, max_locks_per_transaction=300)
    lab.wait_for_commits(p)
    status = lab.play("status").failed()
    assert "db2 has less max_connections, max_locks_per_transaction than" in status.problems
    assert not status.shard["can_fail_over"] and "pg_wal_replay_resume" not in status.output
    p.kill()
    lab.start("watch").says("its replay waits for a restart").kill()
    assert a.answers() and b.answers()
    winner = lab.primary_of(lab.play("failover").ok())
    lab.assert_serves(winner, *({a, b} - {winner}))


@pytest.mark.soak
def test_a_freeze_does_not_resume_a_standby_that_pauses_itself_in_its_backlog(lab):
    p, a, b = lab.shard()
    raise_on(a, max_connections=60)
    b.set(recovery_min_apply_delay="1h")
    lab.wait_for_commits(p)
    b.stop()
    raise_on(p, max_connections=60)
    lab.wait_for_commits(p)
    # It finds the change on its disk, behind commits that it delays.
    for segment in (p.data / "pg_wal").glob("0*"):
        run("cp", "-p", segment, b.data / "pg_wal")
    b.start()
    b.sql("SELECT pg_wal_replay_pause()")
    b.set(recovery_min_apply_delay=0)
    p.kill()
    winner = lab.primary_of(lab.play("failover").ok())
    lab.assert_serves(winner, *({a, b} - {winner}))
    assert "recovery aborted" not in a.log() + b.log()


@pytest.mark.soak
def test_a_standby_that_got_the_change_first_may_be_promoted(lab):
    p, a, b = lab.shard()
    raise_on(a, max_connections=60)
    until(lambda: a.streams_from(p))
    p.kill()
    lab.play("failover", pgha_candidate="db2").ok()
    until(lambda: b.value("SELECT pg_is_wal_replay_paused()"), "the pause")
    assert "max_connections = '60'" in (b.data / "postgresql.auto.conf").read_text()
    lab.paste(lab.play("status").failed(), "rejoin --limit db3").ok()
    assert lab.play("rejoin").ok().verdict == "healthy"
    lab.assert_serves(a, p, b)


@pytest.mark.soak
def test_a_lowered_capacity_leaves_every_member_able_to_start(lab):
    p, a, b = hosts = lab.shard()
    lab.vars["pgha_settings"] = {**lab.vars["pgha_settings"], "max_connections": 30}
    lab.play("setup").ok()
    a.reboot()
    assert lab.play("setup").ok().changed == 0
    lab.play("switchover", pgha_candidate="db2").ok()
    lab.assert_serves(a, p, b)
    lab.play("setup", pgha_allow_restart=True).ok()
    assert {host.show("max_connections") for host in hosts} == {"30"}
    lab.assert_serves(a, p, b)
