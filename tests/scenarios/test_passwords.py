"""Changing the passwords of a shard that is in use."""

import pytest

from lab.marks import cases

NEW = {"pgha_admin_password": "new: admin", "pgha_replication_password": "new\\ replication"}


def test_the_watch_with_the_new_passwords_takes_over_and_the_other_says_that_it_protects_nothing(lab):
    p, a, b = lab.shard()
    senders = p.sql("SELECT pid FROM pg_stat_replication ORDER BY pid")
    old = lab.watch()
    lab.vars.update(NEW)
    new = lab.start("watch").says("protects nothing")
    run = lab.play("setup", "-vvv", "--diff").ok()
    assert run.verdict == "healthy" and "new: admin" not in run.output and "new\\" not in run.output
    assert p.sql("SELECT pid FROM pg_stat_replication ORDER BY pid") == senders
    old.says("so this run protects nothing here")
    new.says("db1 is the primary.")
    assert lab.play("setup").ok().changed == 0
    p.kill()
    winner = lab.new_primary(a, b)
    lab.assert_serves(winner, *({a, b} - {winner}))
    assert "Froze" not in old.output


@cases("role_changed", [True, False], quick=[True])
def test_a_failover_finds_the_right_password_wherever_setup_was_killed(lab, role_changed):
    p, a, b = lab.shard()
    password = NEW["pgha_replication_password"]
    lab.start("setup", pause_before="Configure the running members", pgha_replication_password=password).paused().kill()
    if role_changed:
        p.sql(f"ALTER ROLE pgha_replicator PASSWORD $${password}$$")
    p.kill()
    run = lab.play("failover").ok()
    winner = lab.primary_of(run)
    lab.assert_serves(winner, *({a, b} - {winner}))
    assert ("to the new replication password" in run.output) == role_changed


@pytest.mark.soak
def test_a_member_that_was_down_gets_the_new_password_when_it_rejoins(lab):
    p, a, b = lab.shard()
    b.stop()
    lab.vars.update(NEW)
    lab.play("setup").ok()
    lab.play("rejoin").ok()
    lab.assert_serves(p, a, b)
