"""What takes time to see: restarts, crash loops, and replicas that come and go."""

import re
import signal

import pytest

from lab.marks import cases
from lab.network import until


def events(run):
    return re.findall(r"^\d{4}-\d\d-\d\dT[\d:.]+Z orders: (.*)$", run.output, re.MULTILINE)


def test_it_is_silent_while_nothing_happens(lab):
    lab.shard()
    run = lab.play("watch", pgha_watch_seconds=3).ok()
    assert (run.verdict, run.changed, events(run)) == ("healthy", 0, [])


@cases("version", [15, 18], quick=[15])
@cases("fault", ["kill", "hang", "cut_from"], quick=["hang"])
def test_two_watchers_fail_over_once(lab, fault, version):
    p, a, b = lab.shard(version=version)
    watchers = [lab.watch(), lab.watch()]
    getattr(p, fault)()
    winner = lab.new_primary(a, b)
    lab.assert_serves(winner, *({a, b} - {winner}))
    until(lambda: winner.record["phase"] == "settled", "the settle")
    assert [event["kind"] for event in winner.record["history"]] == ["adoption", "failover"]
    until(lambda: any(f"Promoted {winner.name}." in events(watcher) for watcher in watchers), "a line about it")


@cases("version", [15, 18], quick=[15])
def test_a_clean_restart_is_no_failover(lab, version):
    p, a, b = lab.shard(version=version)
    watcher = lab.watch()
    p.pg_ctl("restart")
    lab.assert_serves(p, a, b)
    p.stop()
    watcher.says("it was shut down cleanly")
    assert lab.play("status").failed().verdict == "restarting"
    p.start()
    lab.assert_serves(p, a, b)
    assert not any(line.startswith("Froze") for line in events(watcher))


@pytest.mark.soak
def test_a_primary_that_stays_stopped_is_replaced_after_the_grace(lab):
    p, a, b = lab.shard(pgha_grace_seconds=2)
    p.stop()
    run = lab.play("failover").ok()
    assert "is not back in time" in run.shard["reason"]
    lab.assert_serves(lab.primary_of(run))


@pytest.mark.soak
def test_replicas_that_boot_first_wait_for_their_primary(lab):
    p, a, b = lab.shard()
    for host in (p, a, b):
        host.power_off()
    for host in (a, b):
        host.power_on()
        host.start()
    watcher = lab.start("watch").says("its replicas have all just started")
    p.power_on()
    p.start()
    watcher.says("db1 is the primary.")
    lab.assert_serves(p, a, b)


@pytest.mark.soak
def test_a_full_disk_causes_one_failover_and_no_chain(lab):
    p, a, b = lab.shard(writers=False, pgha_grace_seconds=3)
    p.move_to_own_disk("/pg_wal", 120)
    lab.start_writers([p, a, b])
    watcher = lab.watch()
    # As a service manager would, with Restart=always.
    p.restart_for_ever()
    p.run("sh", "-c", f"cat /dev/zero >{p.data_dir}/pg_wal/filler", check=False)
    with pytest.raises(Exception, match=r"No space left|closed the connection"):
        p.write_segments(20)
    winner = lab.new_primary(a, b)
    (last,) = {a, b} - {winner}
    lab.assert_serves(winner, last)
    watcher.says("Settled")
    assert "data/pg_wal is full" in lab.play("failover").ok().shard["outcomes"]["db1"]
    winner.kill()
    watcher.says("the same cause could take down every member")
    assert lab.play("failover").failed().verdict == "cooling_down" and not last.writable
    lab.play("failover", pgha_candidate=last.name, pgha_allow_degraded="orders").ok()
    lab.assert_serves(last)


@cases("fault", ["kill", "cut_from"], quick=["cut_from"])
def test_a_dead_acker_is_dropped_so_that_a_failover_can_go_ahead(lab, fault):
    p, a, b, c = lab.shard(4)
    watcher = lab.watch()
    getattr(b, fault)()
    watcher.says("Settled: db1 is the primary, acknowledged by db2, db4.")
    assert lab.play("failover").ok().changed == 0
    p.kill()
    winner = lab.new_primary(a, c)
    lab.assert_serves(winner, *({a, c} - {winner}))
    if fault == "kill":
        b.start()
    else:
        b.heal()
    until(lambda: "db3" in winner.record["rules"][0]["ackers"], "db3 to be admitted again")
    lab.assert_serves(winner, b)


@pytest.mark.soak
def test_it_notices_a_primary_that_accepts_no_new_connection(lab):
    p, a, b = lab.shard()
    watcher = lab.watch()
    p.signal("bin/postgres", signal.SIGSTOP)
    watcher.says("but accepts no connection")
    assert not (a.frozen or b.frozen)


@pytest.mark.soak
def test_shards_are_watched_together_and_switched_only_by_name(lab):
    orders, users = lab.shard(writers=False), lab.shard(name="users")
    run = lab.play("switchover", pgha_candidate="db2").ok()
    assert [shard["primary"] for shard in run.shards.values()] == ["db2", "db4"]
    watcher = lab.watch()
    orders[1].kill()
    users[0].kill()
    watcher.says("orders: Settled").says("users: Settled").kill()
    lab.assert_serves(lab.new_primary(*users[1:]))
    lab.play("watch", pgha_watch_seconds=1).ok()
    assert orders[1].fenced and users[0].fenced
