"""Members come back by a clone, and nothing else is ever touched."""

import shutil
import signal

import pytest

from lab.database import DATA_DIR
from lab.network import until


def test_only_members_that_need_it_are_rebuilt_and_their_data_is_kept(lab):
    p, a, b = lab.shard(version=18)
    p.set(maintenance_work_mem="9MB")
    winner = lab.fail_over(p)
    (other,) = {a, b} - {winner}
    other.set(log_replication_commands="on")
    assert lab.play("rebuild", "--check").ok().changed and not p.evidence
    run = lab.play("rebuild", pgha_rebuild_from=other.name).ok()
    assert run.verdict == "healthy" and "BASE_BACKUP" in other.log() and list(run.shard["outcomes"]) == ["db1"]
    assert p.show("maintenance_work_mem") == "9MB"
    assert lab.play("rebuild").ok().changed == 0
    lab.assert_serves(winner, p, other)
    old = run.shard["outcomes"]["db1"].rpartition(" ")[2]
    p.as_postgres("pg_ctl", "start", "-D", old, "-o", "-p 5999", "-l", "/var/log/postgresql/old.log")
    assert p.value("TABLE forked", port=5999) == lab.lost_xid


@pytest.mark.soak
def test_a_replaced_host_is_filled(lab):
    p, a, b = lab.shard()
    b.power_off()
    shutil.rmtree(b.root / "lib")
    (b.root / "lib").mkdir()
    b.power_on()
    assert "pgha.shard.rebuild --limit db3" in lab.play("rejoin").failed().problems
    assert lab.play("rebuild").ok().verdict == "healthy"
    lab.assert_serves(p, a, b)


@pytest.mark.soak
def test_the_users_own_command_restores_a_member(lab):
    p, a, b = lab.shard()
    b.as_postgres("pg_basebackup", "-D", "/var/lib/postgresql/backup", "-Ft", "-X", "fetch", "--checkpoint=fast")
    command = "tar --extract --file /var/lib/postgresql/backup/base.tar --directory {data_dir}"
    run = lab.play("rebuild", pgha_rebuild_members=["db3"], pgha_clone_command=command, pgha_discard_data="db3").ok()
    assert run.shard["outcomes"] == {"db3": "Cloned. No old data was kept."} and not b.evidence
    lab.assert_serves(p, a, b)


@pytest.mark.soak
def test_a_disk_that_is_too_small_names_the_option_and_changes_nothing(lab):
    p, a, b = lab.shard()
    b.stop()
    b.run("mv", DATA_DIR, "/var/lib/postgresql/moving")
    b.mount_disk(DATA_DIR, 120)
    b.run("sh", "-c", f"mv /var/lib/postgresql/moving/* {DATA_DIR}")
    b.start()
    run = lab.play("rebuild", pgha_rebuild_members="db3").failed()
    assert "-e pgha_discard_data=db3" in run.problems and run.changed == 0 and b.streams_from(p)
    b.run("sh", "-c", f"cat /dev/zero >{DATA_DIR}/base/filler", check=False)
    lab.play("rebuild", pgha_rebuild_members="db3", pgha_discard_data="db3").ok()
    lab.assert_serves(p, a, b)


@pytest.mark.soak
def test_it_cannot_be_talked_into_touching_anything_else(lab):
    p, a, b = lab.shard()
    started = [host.value("SELECT pg_postmaster_start_time()") for host in (p, a, b)]
    b.as_postgres("initdb", "--no-sync", "/var/lib/postgresql/other")
    mistakes = {
        "belongs to another member": {"ansible_host": p.address, "pgha_address": b.address},
        "holds another cluster": {"pgha_data_dir": "/var/lib/postgresql/other"},
        "neither empty nor a data directory": {"pgha_data_dir": "/var/lib/postgresql"},
        "A server answers at this member's address": {"pgha_data_dir": "/var/lib/postgresql/typo"},
    }
    right = lab.hostvars["db3"]
    for complaint, mistake in mistakes.items():
        lab.hostvars["db3"] = {**right, **mistake}
        run = lab.play("rebuild", pgha_rebuild_members="db3").failed()
        assert complaint in run.problems and run.changed == 0
    lab.hostvars["db3"] = right
    assert "It is the primary" in lab.play("rebuild", pgha_rebuild_members="db1").failed().problems
    assert "commits would wait" in lab.play("rebuild", pgha_rebuild_members="db2,db3").failed().shard["reason"]
    assert started == [host.value("SELECT pg_postmaster_start_time()") for host in (p, a, b)]


@pytest.mark.soak
def test_a_stalled_rebuild_leaves_a_member_alone_that_has_since_been_promoted(lab):
    p, a, b = lab.shard()
    lab.fail_over(p)
    stalled = lab.start("rebuild", pause_before="Set the old data aside, and clone").paused()
    lab.play("rebuild").ok()
    lab.play("switchover", pgha_candidate="db1").ok()
    assert "A later run" in stalled.resume().failed().problems
    lab.assert_serves(p, a, b)


@pytest.mark.soak
def test_a_clone_outlasts_a_dropped_connection_and_a_cancelled_run(lab):
    p, a, b = lab.shard()
    lab.hostvars["db3"]["pgha_bin_dir"] = b.stall_program("pg_basebackup")
    run = lab.start("rebuild", pgha_rebuild_members="db3").says("db3: running pg_basebackup")
    b.cut_from(lab.controller, action="reject")
    run.says("Its work goes on; trying again.").kill()
    b.heal()
    again = lab.start("rebuild").says("db3: running pg_basebackup")
    b.path("/run/go").touch()
    assert again.ok().verdict == "healthy" and len(b.evidence) == 1
    lab.assert_serves(p, a, b)


def test_a_clone_that_is_killed_cannot_start_and_is_done_again(lab):
    p, a, b = lab.shard()
    source = f"host={p.address} user=pgha_replicator passfile={DATA_DIR}.pgha/pgpass"
    slow = ["pg_basebackup", "-d", source, "-D", "{data_dir}", "--checkpoint=fast", "--max-rate=1M"]
    run = lab.start("rebuild", pgha_rebuild_members="db3", pgha_clone_command=slow)
    until(lambda: list(b.data.glob("pgha.staging/base/*/*")), "part of a copy")
    b.signal("python3", signal.SIGKILL)
    b.signal("pg_basebackup", signal.SIGKILL)
    run.failed()
    assert "started" not in b.pg_ctl("start", check=False) and not b.answers()
    assert "part way through a rebuild" in lab.play("rejoin").failed().problems
    assert lab.play("rebuild").ok().verdict == "healthy" and len(b.evidence) == 1
    lab.assert_serves(p, a, b)


@pytest.mark.soak
def test_the_only_replica_is_rebuilt_once_the_operator_vouches_for_the_primary(lab):
    p, a = lab.shard(2)
    a.kill()
    shutil.rmtree(a.data)
    assert "pgha_accept_data_loss=orders" in lab.play("rebuild").failed().shard["reason"]
    assert lab.play("rebuild", pgha_accept_data_loss="orders").ok().verdict == "healthy"
    lab.assert_serves(p, a)


@pytest.mark.soak
def test_a_run_that_stalled_spares_a_member_that_has_become_the_primary_and_lost_its_promise(lab):
    p, a, _b = lab.shard(plain=True)
    stalled = lab.start(
        "rebuild", pgha_rebuild_members=a.name, pause_before="Set the old data aside, and clone"
    ).paused()
    lab.play("failover", pgha_declare_primary=a.name).ok()
    p.start()  # The source of the clone.
    a.sql('ALTER SYSTEM RESET "pgha.promise"', 'ALTER SYSTEM RESET "pgha.record"')
    assert "its settings have been reset" in stalled.resume().failed().output
    assert a.writable and not a.evidence
