"""Restarting, pausing, stopping and starting, all under write load and a watch."""

import itertools
import time

import pytest

from lab.marks import cases
from lab.network import until

TASKS = """
- name: Note the member and whether its server runs
  ansible.builtin.shell: >-
    test ! -e /run/fail && echo {{ pgha_member }} $(hostname -I) $(pgrep -cx postgres) >>LOG
"""


def started(host):
    return host.value("SELECT pg_postmaster_start_time()")


def tasks(lab):
    (lab.root / "tasks.yml").write_text(TASKS.replace("LOG", str(lab.root / "turns")))
    return {"pgha_restart_tasks": str(lab.root / "tasks.yml")}


def kinds(primary):
    return [event["kind"] for event in primary.record["history"]]


def test_a_restart_takes_each_member_in_turn_and_stops_at_a_task_that_fails(lab):
    p, a, b = hosts = lab.shard()
    watcher, before = lab.watch(), [started(host) for host in hosts]
    assert "absolute path" in lab.play("restart", pgha_restart_tasks="tasks.yml").failed().output
    assert lab.play("restart", "--check").ok().changed and [started(host) for host in hosts] == before
    b.path("/run/fail").touch()
    assert "db3: A task of pgha_restart_tasks failed" in lab.play("restart", **tasks(lab)).failed().problems
    assert started(p) == before[0] and not b.answers()
    lab.assert_serves(p, a)

    b.path("/run/fail").unlink()
    (lab.root / "turns").unlink()
    run = lab.play("restart", "--limit", "db2", **tasks(lab)).ok()
    assert (lab.root / "turns").read_text().splitlines() == [f"{host.name} {host.address} 0" for host in (b, a, p)]
    winner = lab.primary_of(run)
    lab.assert_serves(winner, *(set(hosts) - {winner}))
    assert kinds(winner) == ["adoption", "switchover"] and "Froze" not in watcher.output and not run.problems
    assert lab.play("restart", pgha_restart_older_than=600).ok().changed == 0


@pytest.mark.soak
def test_the_only_remote_acker_is_replaced_before_it_is_restarted(lab):
    p, a, b = lab.shard(zones="aab")
    run = lab.start("restart", pause_before="Start the member").paused().resume()
    until(lambda: not b.answers(), "db3's turn")
    run.paused()
    assert p.show("synchronous_standby_names") == 'ANY 1 ("pgha_db2")'
    lab.wait_for_commits(p)


@pytest.mark.soak
def test_a_restart_that_would_stall_commits_needs_consent(lab):
    p, a = lab.shard(2)
    assert "pgha_allow_stall=orders" in lab.play("restart").failed().problems
    assert kinds(p) == ["adoption"]
    lab.play("restart", pgha_allow_stall="orders").ok()
    lab.assert_serves(a, p)


@pytest.mark.soak
def test_a_pause_holds_the_failover_and_leaves_the_slots_tended(lab):
    p, a, b = lab.shard()
    watcher = lab.watch()
    reason = "it's {{ '{{' }} moving \\ day"
    assert lab.play("pause", pgha_pause_reason=reason).ok().changed
    assert lab.play("pause", pgha_pause_reason=reason).ok().changed == 0
    status = lab.play("status").failed().shard
    assert "paused its failover (it's {{ moving \\ day)" in status["reason"] and not status["can_fail_over"]
    p.write_segments(2)
    behind = "SELECT max(pg_last_wal_replay_lsn() - restart_lsn) FROM pg_replication_slots"
    a.catch_up_with(p)
    until(lambda: a.value(behind) < 2 << 20, "the slots to be advanced")
    p.kill()
    watcher.says("has paused its failover")
    assert lab.play("failover").failed().verdict == "paused" and not (a.frozen or b.frozen)
    lab.play("resume").ok()
    lab.assert_serves(lab.new_primary(a, b))


@pytest.mark.soak
def test_a_pause_expires(lab):
    p, a, b = lab.shard()
    lab.watch()
    lab.play("pause", pgha_pause_reason="racks", pgha_pause_seconds="20").ok()
    end = a.record["pause"]["until"]
    p.kill()
    winner = lab.new_primary(a, b)
    assert winner.record["history"][-1]["at"] >= end
    lab.assert_serves(winner)


@cases("variables", [{}, {"pgha_durability": "async", "pgha_guard_seconds": 6}], quick=[{}])
def test_a_shard_is_stopped_and_started_with_no_failover(lab, variables):
    p, a, b = hosts = lab.shard(**variables, pgha_grace_seconds=0)
    lab.hostvars["db2"]["pgha_priority"] = 200
    watcher = lab.watch()
    assert "cannot log in to any member" in lab.play("stop", pgha_admin_password="wrong").failed().problems
    assert lab.play("stop").ok().verdict == "stopped" and not any(host.answers() for host in hosts)
    assert lab.play("stop").ok().changed == 0
    a.start()
    b.start()
    time.sleep(8 if variables else 2)  # For a watch or a guard to do harm in.
    assert lab.play("failover").failed().verdict == "stopped"
    b.stop()
    assert lab.play("start").ok().verdict == "healthy"
    lab.assert_serves(p, a, b)
    assert lab.play("start").ok().changed == 0
    assert kinds(p) == ["adoption"] and "Froze" not in watcher.output


@pytest.mark.soak
def test_start_leaves_a_deposed_primary_down_and_needs_a_quorum(lab):
    p, a, b = lab.shard()
    p.power_off()
    winner = lab.primary_of(lab.play("failover").ok())
    for host in (a, b):
        host.power_off()
    p.power_on()
    assert "cannot be told whether db1 is still the primary" in lab.play("start").failed().shard["reason"]
    for host in (a, b):
        host.power_on()
    assert lab.play("start").ok().roles["db1"] == "teardown" and not p.answers()
    lab.assert_serves(winner)


@cases("order", list(itertools.permutations(range(3))), quick=[])
def test_after_a_power_cut_members_boot_in_any_order(lab, order):
    p, a, b = hosts = lab.shard(pgha_grace_seconds=20)
    watcher = lab.watch()
    if order == (1, 2, 0):
        p.stop()  # As on a battery's warning; and the power stays away for longer than the grace.
        watcher.says("it was shut down cleanly")
    for host in reversed(hosts):
        host.power_off()
    time.sleep(20 if order == (1, 2, 0) else 0)
    for index in order:
        time.sleep(4)  # Longer than it takes to drop a replica, or to confirm a death.
        hosts[index].power_on()
        hosts[index].start()
    lab.assert_serves(p, a, b)
    until(lambda: p.record["rules"][-1]["ackers"] == ["db2", "db3"], "both to acknowledge")
    assert not p.record["teardown"] and "Froze" not in watcher.output
