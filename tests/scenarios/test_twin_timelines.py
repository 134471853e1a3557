"""A member that is promoted by hand during a failover takes the same timeline as the one that the run promotes."""

import pytest

from lab.consumers import Consumers, insert, protect, states
from lab.marks import cases
from lab.network import until


def fail_over_beside_a_twin(lab, hosts):
    """db2 becomes the primary. db4 is promoted from the same point, writes more than db2 will, and goes down."""
    p, a, b, twin = hosts
    p.stop()
    run = lab.start("failover", pause_before="Repoint the standbys", pgha_candidate=a.name).paused()
    twin.promote_by_hand()
    twin.sql("CREATE TABLE by_hand AS SELECT generate_series(1, 100000)", "CHECKPOINT")
    twin.kill()
    assert len({host.path(f"{host.data_dir}/pg_wal/00000002.history").read_text() for host in (a, twin)}) == 1
    run.resume().wait()
    until(lambda: b.streams_from(a), "db3 to follow")
    a.sql("CREATE TABLE acknowledged AS SELECT 1 AS id")


@cases("playbook", ["failover", "start"], quick=[])
def test_a_playbook_starts_it_only_to_offer_the_choice(lab, playbook):
    _p, a, b, twin = hosts = lab.shard(4, writers=False, pgha_cooldown_seconds=0)
    fail_over_beside_a_twin(lab, hosts)
    a.kill()
    run = lab.play(playbook)
    assert run.verdict == "refused" and twin.answers() and not twin.writable
    assert f"pgha_declare_primary={b.name}" in run.commands[0] and f"To keep the commits of {twin.name}" in run.output
    lab.follow_advice(lab.run_words(run.commands[0]))
    assert lab.primary_of(lab.play("status").ok()).sql("TABLE acknowledged") == [(1,)]


def start_as_a_standby(host):
    host.run("install", "--owner=postgres", "/dev/null", f"{host.data_dir}/standby.signal")
    host.start()


def test_no_failover_chooses_it_once_it_is_a_standby_again(lab):
    _p, a, b, twin = hosts = lab.shard(4, writers=False, pgha_cooldown_seconds=0)
    fail_over_beside_a_twin(lab, hosts)
    a.kill()
    start_as_a_standby(twin)
    run = lab.play("failover")
    assert run.verdict == "refused" and f"{twin.name} has WAL of its own from" in run.shard["reason"]
    lab.play("failover", pgha_declare_primary=b.name, pgha_allow_degraded="orders")
    assert b.writable and b.sql("TABLE acknowledged") == [(1,)] and b.value("SELECT to_regclass('by_hand')") is None


@pytest.mark.soak
def test_a_pass_puts_it_out_once_it_is_a_standby_again(lab):
    p, a, b, twin = hosts = lab.shard(4, writers=False)
    fail_over_beside_a_twin(lab, hosts)
    start_as_a_standby(twin)
    lab.follow_advice(lab.play("failover"))
    lab.start_writers(hosts)
    lab.assert_serves(a, p, b, twin)
    assert twin.evidence and twin.value("SELECT to_regclass('by_hand')") is None


@cases("role", ["standby", "primary", "in teardown"], quick=[])
def test_nobody_follows_it_from_the_shards_timeline_if_it_is_declared(lab, role):
    p, a, b, twin = hosts = lab.shard(4, writers=False)
    fail_over_beside_a_twin(lab, hosts)
    twin.start() if role == "primary" else start_as_a_standby(twin)
    if role == "in teardown":
        assert lab.play("failover").roles[twin.name] == "teardown"
    a.kill()
    run = lab.play("failover", pgha_declare_primary=twin.name, pgha_allow_degraded="orders")
    assert twin.writable and f"from another promotion than that of {twin.name}" in run.output
    assert set(lab.follow_advice(run)) == {"rebuild"}
    lab.start_writers(hosts)
    lab.assert_serves(twin, p, a, b)
    assert b.evidence and b.value("SELECT to_regclass('acknowledged')") is None
    lab.play("switchover", pgha_candidate=b.name).ok()
    lab.assert_serves(b, p, a, twin)


@pytest.mark.soak
def test_no_failover_chooses_it_after_its_guard_has_made_it_a_standby(lab):
    p, a, b, twin = lab.shard(4, writers=False, pgha_cooldown_seconds=0, pgha_guard=True)
    p.stop()
    run = lab.start("failover", pause_before="Repoint the standbys", pgha_candidate=a.name).paused()
    twin.sql("SELECT pg_promote(wait => false)")
    until(lambda: not twin.processes("postgres: ") and (twin.data / "standby.signal").exists(), "its guard")
    run.resume().wait()
    until(lambda: b.streams_from(a), "db3 to follow")
    a.kill()
    twin.start()
    run = lab.play("failover")
    assert run.verdict == "refused" and f"{twin.name} has WAL of its own from" in run.shard["reason"]


@cases("source", ["ALTER SYSTEM", "postgresql.conf", "pgha_settings"], quick=[])
def test_a_members_own_recovery_end_command_runs_too_and_outlasts_unmanage(lab, source):
    p, a, _b = hosts = lab.shard(writers=False)
    command = 'echo "it ran" > own_command'
    if source == "pgha_settings":
        lab.vars["pgha_settings"] = {**lab.vars["pgha_settings"], "recovery_end_command": command}
        lab.play("setup").ok()
    else:
        for host in hosts:
            if source == "ALTER SYSTEM":
                host.set(recovery_end_command=command)
            else:
                with (host.data / "postgresql.conf").open("a") as config:
                    config.write(f"recovery_end_command = '{command}'\n")
        assert "recovery_end_command" in lab.play("status").failed().problems
        preview = lab.play("setup", "--check", "--diff", "-vvv").output
        assert "+recovery_end_command" in preview and "own_command" not in preview
        lab.play("failover").ok()
    assert not lab.play("setup").ok().changed
    lab.play("switchover", pgha_candidate=a.name).ok()
    assert (a.data / "own_command").read_text() == "it ran\n" and not list(a.data.glob("pg_replslot/*/promoted"))
    p.promote_by_hand()
    assert (p.data / "own_command").exists() and list(p.data.glob("pg_replslot/*/promoted"))
    lab.follow_advice(lab.play("failover"))
    lab.play("unmanage").ok()
    assert [host.show("recovery_end_command") for host in hosts] == [command] * 3


@pytest.mark.soak
def test_a_standby_that_has_run_without_its_signal_file_is_marked_when_a_playbook_starts_it(lab):
    p, a, b = hosts = lab.shard(writers=False)
    b.stop()
    (b.data / "standby.signal").unlink()
    b.start()
    b.sql("SET synchronous_commit = local", "CREATE TABLE by_hand AS SELECT generate_series(1, 100000)")
    b.kill()
    p.sql("CREATE TABLE acknowledged AS SELECT 1 AS id")
    p.kill()
    assert lab.play("failover").verdict == "refused" and b.answers() and not b.writable
    lab.follow_advice(lab.play("failover", pgha_declare_primary=a.name, pgha_allow_degraded="orders"))
    lab.start_writers(hosts)
    lab.assert_serves(a, p, b)
    assert b.sql("TABLE acknowledged") == [(1,)] and b.value("SELECT to_regclass('by_hand')") is None


@cases("playbook", ["heal", "rejoin"], quick=[])
def test_it_gets_a_clone(lab, playbook):
    p, a, b, twin = hosts = lab.shard(4, writers=False, pgha_heal="rebuild")
    fail_over_beside_a_twin(lab, hosts)
    run = lab.play(playbook)
    if playbook == "heal":
        until(lambda: lab.play("heal") and twin.answers() and twin.streams_from(a), "its clone")
    lab.follow_advice(run)
    lab.start_writers(hosts)
    lab.assert_serves(a, p, b, twin)
    assert twin.evidence and twin.value("SELECT to_regclass('by_hand')") is None


@pytest.mark.soak
def test_the_advice_ends_at_a_clone_if_someone_has_started_it_as_a_standby(lab):
    p, a, _b = lab.shard(writers=False)
    twin = lab.add_follower()
    lab.play("setup").ok()
    p.stop()
    lab.controller.cut_from(twin, action="reject")
    lab.play("failover", pgha_candidate=a.name)
    twin.promote_by_hand()
    twin.sql("CREATE TABLE by_hand ()", "CHECKPOINT")
    twin.stop()
    start_as_a_standby(twin)
    a.write_segments(1)
    lab.controller.heal()
    lab.play("failover")
    until(lambda: f"{twin.name} does not stream" in lab.play("status").problems)
    rebuild = [words for words in lab.runs[-1].commands if "pgha.shard.rebuild" in words and twin.name in words]
    lab.run_words(rebuild[0])
    twin.catch_up_with(a)
    assert twin.value("SELECT to_regclass('by_hand')") is None


@cases("playbook", ["failover", "rebuild", "heal"], quick=[])
def test_the_consumers_that_could_have_read_from_it_are_doubted(lab, playbook):
    p, a, _b, twin = hosts = lab.shard(4, writers=False, pgha_heal="rebuild")
    consumers = Consumers(lab, hosts)
    protect(lab)
    insert(p, 1)
    consumers.get(1)
    consumers.stop()
    p.stop()
    run = lab.start("failover", pause_before="Repoint the standbys", pgha_candidate=a.name).paused()
    twin.promote_by_hand()
    insert(twin, 666)
    assert len({host.path(f"{host.data_dir}/pg_wal/00000002.history").read_text() for host in (a, twin)}) == 1
    twin.kill()
    run.resume().wait()
    # The operator, or the old primary's WAL, settles the doubts of the failover itself.
    lab.play("failover", pgha_release_slots="reader,sub")
    assert set(states(lab.play("status")).values()) == {"served"}
    if playbook == "failover":
        twin.start()
    lab.play(playbook)
    assert set(states(lab.play("status").failed()).values()) <= {"unverified", "ahead"}
