"""The WAL archive across changes of primary: it has no hole, or status says where."""

import re
import shlex

import pytest

from lab.archives import Archive
from lab.marks import cases
from lab.network import until

soak = pytest.mark.soak
JOBS = "SELECT FROM pg_stat_activity WHERE application_name = 'pgha-archive'"


def replace_primary(lab, primary, how, successor):
    if how == "switchover":
        assert lab.play("switchover", pgha_candidate=successor.name).ok().verdict == "switched_over"
    else:
        successor.catch_up_with(primary)
        primary.kill()
        assert lab.play("failover", pgha_candidate=successor.name).ok().verdict == "failed_over"


def archive_problems(lab, primary):
    until(lambda: not primary.sql(JOBS), "the archive to be gone through")
    return [text for text in lab.play("status").shard["problems"] if "archive" in text]


def recycle(host):
    """As if its WAL had long moved on."""
    host.set(wal_keep_size=0)
    host.sql("CHECKPOINT")


def say_that_a_backup_exists(lab, problem):
    words = shlex.split(re.findall("`(.*?)`", problem)[-1])
    assert words[0] == "ansible-playbook" and "pgha_backup_taken=orders" in words
    return lab.play(words[3].removeprefix("pgha.shard."), *words[4:]).ok()


@cases(
    "case",
    [
        ("cp", "failover", 15),
        ("cp", "switchover", 18),
        ("pgbackrest", "failover", 15),
        ("pgbackrest", "switchover", 15),
        ("library", "failover", 15),
    ],
    quick=[("cp", "failover", 15), ("pgbackrest", "switchover", 15)],
)
def test_a_restore_crosses_a_change_of_primary_whose_archiver_lagged(lab, case):
    """No pass has run since archiving began, as on a shard of the first release."""
    kind, how, version = case
    p, a, _b = hosts = lab.shard(version=version, writers=False)
    archive = Archive(lab, hosts, kind)
    behind = archive.fall_behind(p)
    replace_primary(lab, p, how, a)
    assert archive_problems(lab, a) == []
    archive.assert_restores(a)
    assert archive.lacks(behind) == [] and a.value("SELECT failed_count FROM pg_stat_archiver") == 0
    assert lab.play("failover").ok().changed == 0


@cases("noted", [False, True], quick=[])
def test_a_restore_crosses_a_promotion_by_hand_that_is_declared(lab, noted):
    p, a, _b = hosts = lab.shard(writers=False)
    archive = Archive(lab, hosts, "cp")
    if noted:
        lab.play("failover").ok()
    behind = archive.fall_behind(p)
    a.catch_up_with(p)
    p.kill()
    a.promote_by_hand()
    a.sql("CREATE TABLE by_hand ()")
    archive.drain(a)
    lab.play("failover", pgha_declare_primary="db2").ok()
    assert archive_problems(lab, a) == [] and archive.lacks(behind) == []
    archive.assert_restores(a)


@pytest.mark.soak
def test_a_gap_fails_status_under_every_later_primary_until_a_backup_is_taken(lab):
    p, a, b = hosts = lab.shard(writers=False)
    archive = Archive(lab, hosts, "cp")
    behind = archive.fall_behind(p)
    p.sql("CHECKPOINT")
    a.catch_up_with(p)
    assert lab.play("failover").ok().changed == 0
    recycle(a)
    gone = [name for name in behind if not (a.data / "pg_wal" / name).exists()]
    # Given ahead of the gap, the word counts for nothing.
    lab.play("switchover", pgha_candidate=a.name, pgha_backup_taken="orders").ok()
    (problem,) = archive_problems(lab, a)
    assert archive.lacks(behind) == gone and f"{gone[0]} to {gone[-1]}" in problem
    replace_primary(lab, a, "switchover", b)
    (problem,) = archive_problems(lab, b)
    assert f"{gone[0]} to {gone[-1]}" in problem and not lab.runs[-1].succeeded
    assert say_that_a_backup_exists(lab, problem).changed
    assert lab.play("status").ok().verdict == "healthy"


@soak
@pytest.mark.parametrize("how", ["switchover", "failover"])
def test_without_a_restore_command_it_goes_by_what_was_noted(lab, how):
    p, a, _b = hosts = lab.shard(writers=False)
    archive = Archive(lab, hosts, "cp", readable=False)
    lab.play("failover").ok()
    if how == "failover":
        archive.fall_behind(p)
    else:
        archive.write(p, 2)  # And its shutdown archives one more, after the last pass.
    replace_primary(lab, p, how, a)
    assert archive_problems(lab, a) == [] and a.value("SELECT failed_count FROM pg_stat_archiver") == 0
    archive.assert_restores(a)


@soak
def test_without_a_restore_command_a_stale_note_wedges_nothing_and_the_doubt_is_reported(lab):
    p, a, _b = hosts = lab.shard(writers=False)
    archive = Archive(lab, hosts, "cp", readable=False)
    lab.play("failover").ok()
    archive.drain(p)
    unnoted = p.value("SELECT last_archived_wal FROM pg_stat_archiver")
    archive.fall_behind(p)
    replace_primary(lab, p, "failover", a)
    (problem,) = archive_problems(lab, a)
    assert unnoted in problem and "restore_command" in problem
    archive.assert_restores(a)


@soak
def test_a_segment_that_the_old_primary_half_copied_is_a_gap(lab):
    p, a, _b = hosts = lab.shard(writers=False)
    archive = Archive(lab, hosts, "cp")
    torn, *rest = archive.fall_behind(p)
    (archive.directory / torn).write_bytes(b"half")
    replace_primary(lab, p, "failover", a)
    (problem,) = archive_problems(lab, a)
    assert torn in problem and archive.lacks(rest) == []
    archive.drain(a)


@soak
def test_two_changes_of_primary_during_an_outage_lose_nothing_and_wedge_nothing(lab):
    """The first primary comes back with its own backlog still marked, and checkpoints try to recycle it."""
    p, a, _b = hosts = lab.shard(writers=False)
    archive = Archive(lab, hosts, "cp")
    lab.play("failover").ok()
    archive.drain(p)
    archive.outage.touch()
    behind = archive.write(p, 4)
    replace_primary(lab, p, "switchover", a)
    behind += archive.write(a, 2)
    assert "has yet to archive" in lab.play("status").failed().problems
    replace_primary(lab, a, "failover", p)
    lab.play("failover").ok()
    recycle(p)
    archive.outage.unlink()
    assert archive_problems(lab, p) == [] and archive.lacks(behind) == []
    archive.assert_restores(p)


@soak
def test_a_run_that_dies_after_the_promotion_leaves_the_segments_held_for_the_next(lab):
    p, a, _b = hosts = lab.shard(writers=False)
    archive = Archive(lab, hosts, "cp")
    behind = archive.fall_behind(p)
    a.catch_up_with(p)
    p.kill()
    lab.start("failover", pgha_candidate=a.name, pause_before="Repoint the standbys").paused().kill()
    a.sql("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE restart_lsn IS NOT NULL")
    recycle(a)
    lab.play("failover").ok()
    assert archive_problems(lab, a) == [] and archive.lacks(behind) == []
    archive.assert_restores(a)


@soak
def test_a_watch_fails_over_again_while_the_archive_hangs(lab):
    p, *others = hosts = lab.shard(count=4, writers=False, pgha_cooldown_seconds=0)
    archive = Archive(lab, hosts, "cp")
    behind = archive.fall_behind(p)
    hang = f"while [ -e {archive.outage} ]; do sleep 0.1; done; "
    for host in others:
        host.set(archive_command=hang + host.show("archive_command"))
    archive.outage.touch()
    watcher = lab.watch()
    # Without it, two promotions in a row cannot tell where the archive began, and report a gap.
    note = "SELECT FROM pg_file_settings WHERE name = 'pgha.archive'"
    until(lambda: all(host.sql(note) for host in others), "the watch to note the archiver's position")
    p.kill()
    second = lab.new_primary(*others)
    watcher.says(f"{second.name} archives what")
    second.kill()
    third = lab.new_primary(*(host for host in others if host is not second))
    watcher.says(f"{third.name} archives what")
    archive.outage.unlink()
    assert archive_problems(lab, third) == [] and archive.lacks(behind) == []
    archive.assert_restores(third)


@soak
def test_a_new_primary_that_does_not_archive_is_a_gap(lab):
    p, a, _b = hosts = lab.shard(writers=False)
    Archive(lab, hosts, "cp")
    a.set(archive_mode="off")
    a.stop()
    a.start()
    until(lambda: a.streams_from(p), "it to stream")
    replace_primary(lab, p, "switchover", a)
    (problem,) = archive_problems(lab, a)
    assert "archive_mode" in problem
    say_that_a_backup_exists(lab, problem)
    assert lab.play("status").ok().verdict == "healthy"


@soak
def test_standbys_that_archive_too(lab):
    p, a, b = hosts = lab.shard(writers=False)
    archive = Archive(lab, hosts, "mv", archive_mode="always")
    archive.hold(a)
    archive.hold(b)
    behind = archive.fall_behind(p)
    replace_primary(lab, p, "failover", a)
    archive.release(a)
    assert archive_problems(lab, a) == [] and archive.lacks(behind) == []
    archive.assert_restores(a)


@soak
def test_what_a_deposed_primary_archived_past_the_fork_is_left_alone(lab):
    p, a, b = hosts = lab.shard(writers=False, pgha_durability="async", pgha_guard=False)
    archive = Archive(lab, hosts, "cp")
    for host in (a, b):
        host.catch_up_with(p)
        # Or its replay would take those segments, and there would be no fork.
        host.set(restore_command=f"test %p != pg_wal/RECOVERYXLOG && {host.show('restore_command')}")
    p.cut_from(a, b)
    archive.write(p, 2)
    archive.drain(p)
    p.kill()
    lab.play("failover", pgha_candidate=a.name).ok()
    assert archive_problems(lab, a) == []
    archive.assert_restores(a)


@soak
def test_a_timeline_that_a_second_primary_archived_stops_no_standby_and_is_left_behind(lab):
    p, a, b = hosts = lab.shard(writers=False)
    archive = Archive(lab, hosts, "mv")
    b.promote_by_hand()
    until(lambda: not archive.lacks(["00000002.history"]), "its history file")
    lab.play("failover").ok()
    archive.write(p, 1)
    p.sql("CHECKPOINT")
    a.catch_up_with(p)
    a.sql("CHECKPOINT")
    lab.play("rebuild").ok()
    a.kill()
    lab.play("rejoin").ok()
    assert a.streams_from(p) and b.streams_from(p) and not a.evidence
    assert "suspended" not in a.show("restore_command") + b.show("restore_command")
    status = lab.play("status").failed()
    assert "The archive has timeline 2, which is not the shard's" in status.problems
    new = lab.primary_of(lab.paste(status, "switchover").ok())
    assert archive_problems(lab, new) == []
    archive.assert_restores(new)


@soak
@pytest.mark.parametrize(("started_by", "playbook"), [("hand", "rejoin"), ("hand", "heal"), ("playbook", "heal")])
def test_a_standby_that_starts_and_waits_for_a_second_primary_s_timeline_is_restarted(lab, started_by, playbook):
    """It was down from before the fork, so it starts. It streams past the fork, and cannot begin a stream there."""
    p, a, b = hosts = lab.shard(writers=False)
    archive = Archive(lab, hosts, "mv")
    a.kill()
    p.sql("SET synchronous_commit = local", "INSERT INTO ledger VALUES (1)")
    b.catch_up_with(p)
    b.set(archive_command=f"case %f in *.history) cp %p {archive.directory};; *) false;; esac")
    b.promote_by_hand()
    until(lambda: not archive.lacks(["00000002.history"]), "its history file")
    b.stop()
    b.run("find", b.data_dir, "-mindepth", "1", "-delete")  # Otherwise an operator would have to choose.

    def break_its_stream():
        p.sql("SET synchronous_commit = local", "INSERT INTO ledger SELECT max(id) + 1 FROM ledger")
        a.catch_up_with(p)
        p.sql("SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_replication")

    if started_by == "hand":
        a.start()
        break_its_stream()
        until(lambda: "is behind recovery timeline 2" in a.log(), "it to ask for that timeline")
        assert "db2 does not stream, as it waits for timeline 2" in lab.play("status").failed().problems
    lab.play(playbook, "--limit", a.name)
    break_its_stream()
    until(lambda: a.streams_from(p), "it to stream again")
    assert not a.evidence


@soak
def test_a_primary_that_is_promoted_again_is_not_wedged_by_what_it_had_just_stored(lab):
    p, _a, _b = hosts = lab.shard(writers=False)
    archive = Archive(lab, hosts, "cp")
    behind = archive.fall_behind(p)
    p.stop("immediate")
    p.run("cp", "-p", f"{p.data_dir}/pg_wal/{behind[0]}", archive.directory)
    (p.data / "standby.signal").touch()
    p.start()
    archive.release(p)
    assert lab.play("failover").verdict == "rolled_back"
    assert archive_problems(lab, p) == [] and archive.lacks(behind) == []
    archive.assert_restores(p)


@soak
def test_a_member_that_was_cloned_after_the_segments_reports_them(lab):
    p, a, _b = hosts = lab.shard(writers=False)
    archive = Archive(lab, hosts, "cp")
    behind = archive.fall_behind(p)
    lab.play("rebuild", pgha_rebuild_members=a.name).ok()
    replace_primary(lab, p, "failover", a)
    (problem,) = archive_problems(lab, a)
    assert archive.lacks(behind) == behind and f"from {behind[0]} to" in problem
    archive.drain(a)


@soak
def test_a_damaged_note_stops_no_failover(lab):
    p, a, b = hosts = lab.shard(writers=False)
    archive = Archive(lab, hosts, "cp")
    behind = archive.fall_behind(p)
    for host in (a, b):
        host.sql("SET pgha.archive = ''", 'ALTER SYSTEM SET pgha.archive = \'{"format": 1, "thr\'')
    replace_primary(lab, p, "failover", a)
    (problem,) = archive_problems(lab, a)
    assert "damaged" in problem and archive.lacks(behind) == []
    say_that_a_backup_exists(lab, problem)
    assert archive_problems(lab, a) == []
