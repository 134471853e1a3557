"""Controllers whose inventories, clocks or knowledge differ. The record is the truth."""

import time

import pytest

TTL = 6
ASYNC = {"pgha_durability": "async", "pgha_guard_seconds": TTL}


@pytest.mark.soak
def test_a_pause_is_not_shortened_behind_the_back_of_a_guard(lab):
    p, a, b = lab.shard(**ASYNC)
    lab.play("pause", pgha_pause_reason="racks", pgha_pause_seconds=3600).ok()
    p.cut_from()
    second = lab.play("pause", pgha_pause_reason="racks", pgha_pause_seconds=1)
    time.sleep(2)
    assert lab.play("failover").failed().verdict == "paused" and not (a.writable or b.writable)
    assert "would not learn that the pause ends sooner" in second.failed().shard["reason"]
    p.kill()
    lab.wait_for_commits(lab.primary_of(lab.paste(second, "pgha_candidate").ok()))


@pytest.mark.soak
def test_a_controller_whose_clock_is_ahead_does_not_end_a_pause_early(lab):
    p, a, b = lab.shard(**ASYNC)
    lab.play("pause", pgha_pause_reason="racks", pgha_pause_seconds=45).ok()
    p.cut_from()
    lab.start("watch", env={"LAB_CLOCK_AHEAD": "45"})
    winner = lab.new_primary(a, b)
    lab.wait_for_commits(winner)
    assert p.fenced and lab.ledger.sent_to("db1")[-1].acknowledged < lab.ledger.sent_to(winner.name)[0].sent


@pytest.mark.soak
def test_a_stalled_switchovers_candidate_counts_only_for_its_own_demotion(lab):
    p, a, b = lab.shard(pgha_grace_seconds=0)
    stalled = lab.start("switchover", pause_before="freeze", pgha_candidate="db3", pgha_switchover_seconds=600).paused()
    assert lab.play("failover").ok().verdict == "rolled_back"
    lab.play("pause", pgha_pause_reason="mine").ok()
    p.stop()
    assert stalled.resume().failed().verdict == "paused" and not (a.writable or b.writable)


@pytest.mark.soak
def test_a_stalled_failovers_candidate_does_not_override_a_later_pause(lab):
    p, a, b, c = lab.shard(4)
    p.kill()
    stalled = lab.start("failover", pause_before="Claim the members", pgha_candidate="db3").paused()
    lab.play("failover", pgha_candidate="db2").ok()
    lab.play("pause", pgha_pause_reason="mine").ok()
    a.kill()
    assert stalled.resume().failed().verdict == "paused" and not (b.writable or c.writable)


def test_an_address_that_only_one_controller_has_is_never_given_to_the_replicas(lab):
    p, a, b = lab.shard()
    p.run("ip", "address", "add", "10.77.0.111/24", "dev", "eth0")
    for replica in (a, b):
        replica.run("ip", "route", "add", "unreachable", "10.77.0.111")
    lab.hostvars["db1"]["pgha_address"] = "10.77.0.111"
    run = lab.play("failover").ok()
    assert (run.verdict, run.changed) == ("healthy", 0) and "has another address for db1" in run.output
    lab.assert_serves(p, a, b)
    assert "The replicas keep the recorded one" in lab.play("setup").failed().shard["reason"]
    lab.assert_serves(p, a, b)


@pytest.mark.soak
def test_a_stale_inventory_overrides_no_manual_mode_and_skips_no_hook(lab):
    p, a, b = lab.shard()
    calls = lab.root / "calls"
    current = {
        "pgha_auto_failover": False,
        "pgha_before_promote_hook": "true",
        "pgha_fence_hook": f"sh -c 'echo fenced >>{calls}'",
    }
    lab.play("setup", **current).ok()
    assert "this inventory lacks pgha_fence_hook" in lab.play("status").failed().problems
    p.kill()
    run = lab.play("failover").failed()
    assert (run.verdict, run.changed) == ("would_fail_over", 0)
    assert "pgha_auto_failover is true in this inventory and false in the record. This run goes by false" in run.output
    run = lab.paste(run, "pgha_candidate").failed()
    assert "may veto" in run.shard["reason"] and not (a.frozen or b.frozen)
    run = lab.paste(run, "pgha_before_promote_hook").ok()
    assert "The fence hook has not succeeded yet" in run.problems and lab.play("failover").ok().changed == 0
    assert "hook" not in lab.play("failover", **current).ok().problems and calls.read_text() == "fenced\n"
    lab.assert_serves(lab.primary_of(run))


@pytest.mark.soak
def test_one_inventory_cannot_force_every_failover(lab):
    p, a, b = lab.shard()
    a.power_off()
    p.kill()
    assert lab.play("failover", pgha_failover_policy="corroborated").failed().verdict == "refused"
    assert not b.writable
