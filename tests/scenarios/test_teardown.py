"""The old primary is fenced, holds no WAL anywhere, and stays out. Hooks tell the world."""

import json

import pytest

from lab.network import until


def test_a_crashed_primary_is_fenced_on_disk_and_stays_out(lab):
    p, a, b = lab.shard()
    winner = lab.fail_over(p)
    assert p.fenced
    for _ in range(2):
        p.reboot()
        assert not p.writable and p.value("TABLE forked") == lab.lost_xid
        run = lab.play("failover").ok()
        assert (run.changed, run.roles["db1"]) == (0, "teardown") and not p.streams_from(winner)
    winner.write_segments(20)
    assert not any("pgha_db1" in host.slots for host in (a, b))
    lab.assert_serves(winner)


def test_a_dead_host_is_fenced_at_first_contact_without_ssh(lab):
    p, a, b = lab.shard(version=18)
    p.power_off()
    run = lab.play("failover").ok()
    assert "The host cannot be reached" in run.shard["outcomes"]["db1"]
    watcher = lab.start("watch").says(": Watch]")
    p.power_on()
    p.pg_ctl("start", "--no-wait")
    watcher.says("Fenced db1.")
    until(lambda: not p.processes("bin/postgres"), "its sessions to end")
    p.reboot()
    assert not p.writable
    lab.assert_serves(lab.primary_of(run))


@pytest.mark.soak
def test_a_stalled_run_does_not_fence_a_member_that_is_back(lab):
    p, a, b = lab.shard()
    p.kill()
    stalled = lab.start("failover", pause_before="Fence the members in teardown that do not answer").paused()
    lab.play("rejoin").ok()
    lab.play("switchover", pgha_candidate="db1").ok()
    assert "A later run" in stalled.resume().ok().shard["outcomes"]["db1"]
    lab.assert_serves(p, a, b)


def test_hooks_can_veto_get_the_event_and_are_repeated_until_they_succeed(lab):
    p, a, b = lab.shard()
    log, switch = lab.root / "events", lab.root / "switch works"
    lab.vars.update(
        pgha_before_promote_hook="sleep 60",
        pgha_after_promote_hook=["sh", "-c", f"cat >>{log}"],
        pgha_fence_hook=f"sh -c 'test -e \"{switch}\" && cat >>{log}'",
    )
    p.kill()
    run = lab.play("failover", pgha_hook_seconds=1).failed()
    assert "did not end within 1 s. That is a veto" in run.shard["reason"]
    assert not (a.frozen or b.frozen or a.writable or b.writable or lab.controller.processes("sleep\x0060"))
    run = lab.play("failover", pgha_before_promote_hook="true", pgha_candidate="db3").ok()
    assert "The fence hook has not succeeded yet" in run.problems
    switch.touch()
    assert "hook" not in lab.play("failover").ok().problems
    assert lab.play("failover").ok().changed == 0
    events = [json.loads(line) for line in log.read_text().splitlines()]
    assert [event["hook"] for event in events] == ["after_promote", "fence"]
    assert events[0]["new_primary"] == {"name": "db3", "address": b.address, "port": 5432}
    lab.assert_serves(b, a)


@pytest.mark.soak
def test_a_slow_hook_is_not_outbid_by_a_second_watcher(lab):
    p, a, b = lab.shard()
    log = lab.root / "calls"
    lab.vars["pgha_after_promote_hook"] = f"sh -c 'echo called >>{log}; sleep 7'"
    watchers = [lab.watch(), lab.watch()]
    p.kill()
    until(lambda: any("Ran the after_promote hook" in watcher.output for watcher in watchers), "the hook")
    assert log.read_text() == "called\n"
