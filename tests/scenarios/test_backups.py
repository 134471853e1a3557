"""A shard that archives to, and is restored from, a real pgBackRest."""

import shutil

import pytest

from lab.database import DATA_DIR
from lab.marks import cases
from lab.network import until


class Backups:
    def __init__(self, lab, hosts):
        self.repository = lab.root / "repository"
        self.repository.mkdir()
        shutil.chown(self.repository, "postgres")
        config = lab.root / "pgbackrest.conf"
        config.write_text(
            f"[global]\nrepo1-path={self.repository}\ncompress-type=lz4\nstart-fast=y\nlog-level-file=off\n"
            f"repo1-retention-full=9\nrepo1-bundle=y\n[orders]\npg1-path={DATA_DIR}\n"
        )
        self.command = f"/usr/bin/pgbackrest --config={config} --stanza=orders"
        lab.vars["pgha_settings"] = {
            **lab.vars["pgha_settings"],
            "archive_mode": True,
            "archive_command": f"{self.command} archive-push %p",
            "restore_command": f'{self.command} archive-get %f "%p"',
        }
        self.run(hosts[0], "stanza-create")
        lab.play("setup", pgha_allow_restart=True).ok()
        self.run(hosts[0], "backup")

    def run(self, host, *arguments):
        return host.as_postgres(*self.command.split(), *arguments)

    @property
    def timelines(self):
        return sorted(int(path.stem, 16) for path in self.repository.glob("archive/*/*/*.history"))


def timeline(primary):
    return int(primary.value("SELECT pg_walfile_name(pg_current_wal_lsn())")[:8], 16)


@pytest.mark.soak
def test_archiving_crosses_a_failover_on_a_fresh_timeline_and_rebuild_restores_from_it(lab):
    p, a, b = hosts = lab.shard()
    backups = Backups(lab, hosts)
    lab.watch()
    # A restore test that was left to archive takes timeline 2.
    scratch = lab.add_machine("scratch")
    backups.run(scratch, "restore", "--type=immediate", "--target-action=promote")
    scratch.start()
    until(lambda: backups.timelines == [2], "its history file")
    scratch.kill()

    p.kill()
    winner = lab.new_primary(a, b)
    lab.assert_serves(winner, *({a, b} - {winner}))
    backups.run(winner, "check")
    assert (timeline(winner), backups.timelines) == (3, [2, 3])
    command = f"{backups.command} --pg1-path={{data_dir}} --type=standby restore"
    assert lab.play("rebuild", pgha_clone_command=command).ok().verdict == "healthy"
    lab.play("switchover", pgha_candidate="db1").ok()
    lab.assert_serves(p, a, b)
    backups.run(p, "check")
    assert backups.timelines == [2, 3, 4]


@cases("others", ["stopped", "running"], quick=[])
def test_a_member_that_was_restored_to_a_point_in_time_is_declared_the_truth(lab, others):
    p, a, b = hosts = lab.shard()
    p.sql("SELECT pg_create_logical_replication_slot('feed', 'test_decoding')", "CREATE TABLE precious ()")
    backups = Backups(lab, hosts)
    watcher = lab.watch()
    p.sql("SELECT pg_create_restore_point('before')", "DROP TABLE precious")
    backups.run(p, "check")
    assert "must run, and be promoted" in lab.play("rebuild", pgha_declare_primary="db3").failed().shard["reason"]
    lab.ledger.stop()
    if others == "stopped":
        lab.play("stop").ok()
    else:
        watcher.kill()  # It would fence the restored member, as one that was promoted by hand.
        a.stop()
    backups.run(a, "restore", "--delta", "--type=name", "--target=before", "--target-action=promote")
    a.start()
    until(lambda: a.writable, "the restore")
    assert (
        lab.play("rebuild", "--check", pgha_declare_primary="db2").ok().changed
        and a.record["rules"][0]["primary"] == "db1"
    )
    run = lab.play("rebuild", "--limit", "db2", pgha_declare_primary="db2").ok()
    assert run.roles == {"db1": "replica", "db2": "primary", "db3": "replica"} and p.evidence and b.evidence
    assert "Slot feed was lost" in run.problems
    lab.start_writers(hosts)
    lab.assert_serves(a, p, b)
    assert all(host.value("SELECT to_regclass('precious')") for host in hosts)
    assert lab.play("rebuild", pgha_declare_primary="db2").ok().changed == 0
    a.sql("SELECT pg_drop_replication_slot('feed')")
    lab.play("switchover", pgha_candidate="db3").ok()
    lab.assert_serves(b, p, a)
