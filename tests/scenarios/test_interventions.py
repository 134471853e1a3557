"""People who promote, force and restore by hand. Nothing that may have been acknowledged is given up unasked."""

import shutil
import time

import pytest

from lab.database import bin_dir
from lab.lab import ADMIN_PASSWORD
from lab.marks import cases
from lab.network import run as run_here
from lab.network import until


def ledger_of(host):
    return {row[0] for row in host.sql("SELECT id FROM ledger")}


@cases("fenced_by", ["watch", "ssh"], quick=[])
def test_members_that_force_left_out_never_take_over_by_their_old_record(lab, fenced_by):
    p, a, b = lab.shard(pgha_grace_seconds=0)
    for host in (a, b):
        host.power_off() if fenced_by == "watch" else host.kill()
    until(lambda: not p.sql("SELECT FROM pg_stat_replication"), "its senders to end")
    lab.paste(lab.play("status").failed(), "pgha_accept_data_loss").ok()
    lab.wait_for_commits(p)
    watcher = lab.watch()
    for host in (a, b):
        host.reboot()
    until(lambda: a.frozen and b.frozen, "the fence")
    lab.controller.cut_from(p)
    watcher.says("db1 cannot be reached")
    run = lab.play("failover").failed()
    assert (run.verdict, run.shard["primary"]) == ("unknown", "db1") and not (a.writable or b.writable)
    assert "Froze" not in watcher.output
    lab.assert_serves(p)


@cases("version", [15, 18], quick=[15])
def test_a_member_promoted_by_hand_keeps_its_commits_and_is_declared(lab, version):
    p, a, b = lab.shard(version=version)
    lab.ledger.stop()
    for replica in (a, b):
        replica.catch_up_with(p)
    p.kill()
    a.promote_by_hand()
    lab.start_writers([p, a, b])
    run, before = lab.play("failover").failed(), b.record
    assert run.verdict == "refused" and b.frozen and "pgha_declare_primary=db1" in run.suggestions[-1]
    assert "nothing acknowledged" not in run.output
    assert "db1 is the recorded primary" in run.shard["reason"] and "db2 runs as a primary" in run.shard["reason"]
    assert "pgha_declare_primary=db2" in run.suggestions[0]
    assert lab.play("failover", pgha_accept_data_loss="orders").failed().changed == 0
    assert lab.play("failover", "--check", pgha_declare_primary="db2").ok().changed and b.record == before

    run = lab.paste(run, "pgha_declare_primary=db2").ok()
    assert run.roles == {"db1": "teardown", "db2": "primary", "db3": "replica"} and not b.evidence
    assert run.output.index("gives up whatever db1 has") < run.output.index("was declared the primary")
    assert a.show("synchronous_standby_names") == 'ANY 1 ("pgha_db3")' and p.fenced
    lab.assert_serves(a, b)
    assert lab.play("failover", pgha_declare_primary="db2").ok().changed == 0
    assert lab.paste(run, "rejoin").ok().verdict == "healthy"
    lab.assert_serves(a, p, b)


def test_a_failover_made_by_hand_goes_on_serving_when_the_old_primary_boots(lab):
    p, a, b = lab.shard()
    p.kill()
    new, other = sorted((a, b), key=lambda host: host.value("SELECT pg_last_wal_receive_lsn() - '0/0'"), reverse=True)
    new.promote_by_hand()
    other.set(primary_conninfo=other.show("primary_conninfo").replace(p.address, new.address))
    until(lambda: other.streams_from(new))
    p.start()
    run = lab.play("failover").failed()
    assert run.verdict == "refused" and not other.frozen
    lab.assert_serves(new, other)
    assert lab.paste(run, f"pgha_declare_primary={new.name}").ok().shard["primary"] == new.name and p.fenced
    lab.assert_serves(new, other)


@cases("kind", ["replica", "follower"], quick=["replica"])
def test_a_second_primary_beside_one_that_commits_is_fenced_and_its_commits_are_reported(lab, kind):
    p, a, b = lab.shard(writers=False)
    if kind == "follower":
        a = lab.add_follower()
        lab.play("setup").ok()
    a.promote_by_hand()
    a.sql("INSERT INTO ledger VALUES (1)")
    status = lab.play("status").failed()
    assert f"{a.name} runs as a second primary, beside db1" in status.problems
    run = lab.paste(status, "failover").ok()
    assert f"{a.name} has WAL of its own from 0/" in run.shard["outcomes"][a.name] and a.fenced
    assert run.shard["history"][-1]["kind"] == "second primary" and p.writable


@pytest.mark.soak
@pytest.mark.parametrize("how", ["list put back", "local commits"])
def test_a_second_primary_that_has_its_old_standby_list_may_have_acknowledged_all_the_same(lab, how):
    p, a, b = lab.shard()
    p.kill()
    unmeetable = a.show("synchronous_standby_names")
    if how == "local commits":
        a.set(synchronous_commit="local")
    a.sql("SELECT pg_promote()")
    if how == "list put back":
        a.set(synchronous_standby_names="")
        time.sleep(2)  # The time of a promotion is known only to the second.
        a.set(synchronous_standby_names=unmeetable)
    until(lambda: lab.ledger.sent_to("db2"), "a commit on it")
    run = lab.play("failover").failed()
    assert run.verdict == "refused" and "pgha_declare_primary=db2" in run.suggestions[0] and not a.fenced


@pytest.mark.soak
def test_a_declaration_can_be_vetoed_and_says_what_nothing_stops(lab):
    p, a, b = lab.shard(pgha_durability="async", pgha_guard_seconds=6)
    preview = lab.play("failover", "--check", pgha_declare_primary="db2").ok().shard["reason"]
    assert "by the time that db1 is stopped" in preview and "A switchover would give up nothing" in preview
    run = lab.play("failover", pgha_declare_primary="db2", pgha_before_promote_hook="false").failed()
    assert "That is a veto" in run.shard["reason"] and p.writable and not a.frozen
    lab.play("pause", pgha_pause_reason="racks").ok()
    p.cut_from()
    assert "make sure that it is down" in lab.play("failover", "--check", pgha_declare_primary="db2").shard["reason"]


@pytest.mark.soak
def test_a_deposed_primary_that_someone_revives_is_not_given_up_when_its_successor_dies(lab):
    p, a, b, c = lab.shard(4)
    winner = lab.fail_over(p)
    winner.kill()
    p.start()
    p.promote_by_hand()
    lab.wait_for_commits(p)
    run = lab.play("failover").failed()
    assert run.verdict == "refused" and "pgha_declare_primary=db1" in run.suggestions[0] and p.writable


@cases("last", ["follower", "no vote"], quick=[])
def test_the_last_standby_is_declared_though_it_does_not_count(lab, last):
    p, a, b = lab.shard()
    if last == "follower":
        left = lab.add_follower()
        lab.play("setup").ok()
    else:
        left = a
        a.sql("SELECT pg_drop_replication_slot('pghaself_db2')")
    lab.ledger.stop()
    left.catch_up_with(p)
    rows = ledger_of(p)
    for host in {p, a, b} - {left}:
        host.power_off()
    run = lab.paste(lab.play("failover").failed(), f"pgha_declare_primary={left.name}").ok()
    assert run.shard["primary"] == left.name and ledger_of(left) == rows
    for host in {p, a, b} - {left}:
        host.power_on()
    lab.start_writers([left])
    assert lab.play("rejoin").ok().roles["db1"] == "replica"
    lab.assert_serves(left, p, b)


@pytest.mark.soak
def test_declaring_a_standby_that_lags_first_takes_what_the_others_have(lab):
    p, a, b = lab.shard()
    a.cut_from(p)
    lab.wait_for_commits(p, 20)
    p.kill()
    assert lab.play("failover", pgha_declare_primary="db2").ok().roles["db3"] == "replica"
    lab.assert_serves(a, b)


def start_from_a_copy(lab, primary, replicas, work):
    """Returns the rows that the replicas have."""
    primary.sql("CHECKPOINT")
    primary.hang()
    run_here("cp", "-a", primary.data, lab.root / "copy")
    primary.wake()
    work()
    for replica in replicas:
        replica.catch_up_with(primary)
    rows = ledger_of(primary)
    primary.kill()
    shutil.rmtree(primary.data)
    run_here("cp", "-a", lab.root / "copy", primary.data)
    primary.start()
    return rows


@cases("segments", [0, 2], quick=[])
def test_a_primary_that_is_started_from_an_older_copy_is_noticed_and_the_replicas_history_is_kept(lab, segments):
    p, a, b = lab.shard(writers=False)

    def work():
        p.write_segments(segments)
        p.sql("INSERT INTO ledger SELECT generate_series(1, 2000)")

    rows = start_from_a_copy(lab, p, (a, b), work)
    run = lab.play("status").failed()
    assert run.verdict == "replaced" and "pgha.shard.rebuild" not in run.output
    assert lab.play("rebuild").failed().changed == 0
    run = lab.play("failover").failed()
    assert run.verdict == "replaced" and a.frozen and b.frozen
    p.sql("SET synchronous_commit = local", "CREATE TABLE past AS SELECT generate_series(1, 100000)")
    assert lab.play("failover", pgha_candidate="db2").failed().changed == 0
    winner = lab.primary_of(lab.paste(run, "pgha_declare_primary").ok())
    assert winner is not p and ledger_of(winner) == rows and p.fenced
    assert lab.play("rebuild").ok().verdict == "healthy"
    lab.start_writers([p, a, b])
    lab.assert_serves(winner, *({p, a, b} - {winner}))


@pytest.mark.soak
def test_such_a_primary_is_noticed_after_it_has_written_past_its_replicas(lab):
    p, a, b = lab.shard(writers=False)
    rows = start_from_a_copy(lab, p, (a, b), lambda: p.sql("INSERT INTO ledger SELECT generate_series(1, 200)"))
    p.sql("SET synchronous_commit = local", "CREATE TABLE past AS SELECT generate_series(1, 10000)")
    until(lambda: all(host.value("SELECT pg_last_wal_receive_lsn() > pg_last_wal_replay_lsn()") for host in (a, b)))
    run = lab.play("failover").failed()
    assert run.verdict == "replaced" and "pg_dump" in run.shard["reason"] and ledger_of(a) == rows
    assert "would crash it" in lab.play("failover", pgha_declare_primary="db2").failed().shard["reason"]
    lab.paste(run, "pgha_declare_primary=db1")
    assert lab.play("rebuild").ok().verdict == "healthy" and a.evidence


def test_a_full_disk_fails_status_and_force_gets_past_it(lab):
    p, a, b = lab.shard(writers=False)
    a.move_data_to_own_disk()
    lab.start_writers([p, a, b])
    b.cut_from(p)
    lab.wait_for_commits(p, 10)
    lab.ledger.stop()  # Or its replay would need a new page, and end it.
    a.catch_up_with(p)
    rows = ledger_of(a)
    a.fill_disk()
    run = lab.play("status").failed()
    assert "db2 could not be frozen or promoted: its disk is full" in run.problems and not run.shard["can_fail_over"]
    p.kill()
    run = lab.play("failover").failed()
    assert run.verdict == "refused" and "db2: it cannot store a promise" in run.shard["reason"] and not b.frozen
    assert lab.paste(run, "pgha_accept_data_loss").ok().shard["primary"] == "db3"
    assert ledger_of(b) == rows
    lab.start_writers([b])


@cases("setting", ["pgha.record", "pgha.promise", "pgha.slots", "pgha.enrolled_by"], quick=[])
def test_a_damaged_setting_costs_its_member_its_vote_at_most(lab, setting):
    p, a, b, c = lab.shard(4, pgha_acks=2)
    a.sql(f"SET {setting} = ''", f"""ALTER SYSTEM SET {setting} = '{{"format": 2, "ball'""")
    p.kill()
    run = lab.play("failover").ok()
    assert "RESET" not in run.output
    winner = lab.primary_of(run)
    lab.play("rejoin").ok()
    lab.assert_serves(winner, *({p, a, b, c} - {winner}))


@pytest.mark.soak
def test_a_follower_of_a_version_that_is_not_supported_is_left_out(lab):
    p, a, b = lab.shard(plain=True)
    follower = lab.add_follower()
    lab.play("setup").ok()
    follower.stop()
    hba, follower.bin = (follower.data / "pg_hba.conf").read_text(), bin_dir(14)
    shutil.rmtree(follower.data)
    follower.as_postgres("initdb", "--no-sync", follower.data_dir)
    (follower.data / "pg_hba.conf").write_text(hba)
    (follower.data / "postgresql.auto.conf").write_text("listen_addresses = '*'\n")
    follower.start()
    follower.sql(f"CREATE ROLE pgha_admin LOGIN SUPERUSER PASSWORD $${ADMIN_PASSWORD}$$")
    assert "db4 cannot be reached (it has PostgreSQL 14" in lab.play("status").failed().problems
    p.kill()
    lab.assert_serves(lab.primary_of(lab.play("failover").ok()))


@pytest.mark.soak
def test_a_failover_does_not_claim_that_weakened_commits_were_kept(lab):
    p, a, b = lab.shard()
    p.sql("CREATE ROLE etl", "ALTER ROLE etl SET synchronous_commit = off")
    for replica in (a, b):
        replica.catch_up_with(p)
    p.kill()
    reason = lab.play("failover").ok().shard["reason"]
    assert "commits made with synchronous_commit=off may be lost" in reason and "nothing acknowledged" not in reason


@pytest.mark.soak
def test_a_primary_that_waits_for_more_than_its_record_asks_does_not_count_as_committing(lab):
    p, a, _b = lab.shard()
    p.set(synchronous_standby_names='ANY 2 ("pgha_db2", "pgha_db3")')
    a.promote_by_hand()
    lab.wait_for_commits(a)
    run = lab.play("failover").failed()
    assert run.verdict == "refused" and "pgha_declare_primary=db2" in run.suggestions[0] and a.writable


@cases("case", [("before_promote", {}), ("fence", {"pgha_durability": "async", "pgha_guard": False})], quick=[])
def test_a_promotion_by_hand_while_a_hook_runs_stops_the_failover(lab, case):
    name, variables = case
    p, a, b = lab.shard(**variables)
    flag = lab.root / "waiting"
    hook = f"sh -c 'touch {flag}; sleep 0.2; while [ -e {flag} ]; do sleep 0.05; done'"
    p.kill()
    run = lab.start("failover", pgha_candidate="db2", **{f"pgha_{name}_hook": hook})
    until(flag.exists, "the hook")
    b.promote_by_hand()
    flag.unlink()
    assert "db3 runs as a primary that no run promoted" in run.failed().shard["reason"] and not a.writable


@pytest.mark.soak
def test_no_failover_follows_a_forced_change_until_the_remaining_replica_has_caught_up(lab):
    p, a, b, c = lab.shard(4)
    lab.controller.cut_from(b, c)
    a.cut_from(p)
    lab.wait_for_commits(p)
    lab.start("failover", pause_before="Settle the record", pgha_accept_data_loss="orders").paused().kill()
    p.kill()
    a.heal()
    assert lab.play("failover").failed().verdict == "refused" and not a.writable
    p.start()
    lab.play("failover")
    lab.assert_serves(p, a)
