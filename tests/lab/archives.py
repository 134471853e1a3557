"""A WAL archive that all members share, and restores from it."""

import shutil

from .database import DATA_DIR
from .network import run, until

_GATE = "/tmp/archiver-held"  # Each host has its own.
_UNLIKE_A_MEMBER = "archive_mode = off\nsynchronous_standby_names = ''\nprimary_conninfo = ''\n"


class Archive:
    """`kind` is pgbackrest, cp (which refuses a file that exists), mv (which replaces it) or library."""

    def __init__(self, lab, hosts, kind, readable=True, **settings):
        self._lab, self._kind = lab, kind
        self.directory, self.outage = lab.root / "archive", lab.root / "outage"
        self.directory.mkdir()
        shutil.chown(self.directory, "postgres")
        store = f"test ! -f {self.directory}/%f && cp %p {self.directory}/%f"
        self._fetch = f"cp '{self.directory}/%f' \"%p\""
        if kind == "mv":
            store = f"draft=$(mktemp -p {self.directory}) && cp %p $draft && mv $draft {self.directory}/%f"
        if kind == "pgbackrest":
            config = lab.root / "pgbackrest.conf"
            config.write_text(
                f"[global]\nrepo1-path={self.directory}\ncompress-type=lz4\nstart-fast=y\nlog-level-file=off\n"
                f"repo1-retention-full=9\nrepo1-bundle=y\n[orders]\npg1-path={DATA_DIR}\n"
            )
            self._tool = ["/usr/bin/pgbackrest", f"--config={config}", "--stanza=orders"]
            store, self._fetch = (" ".join([*self._tool, verb]) for verb in ("archive-push %p", 'archive-get %f "%p"'))
            hosts[0].as_postgres(*self._tool, "stanza-create")
        wanted = {"archive_mode": "on", "archive_command": f"test ! -e {_GATE} && test ! -e {self.outage} && {store}"}
        if kind == "library":
            wanted = {"archive_mode": "on", "archive_library": "basic_archive"}
        if readable:
            wanted["restore_command"] = f"test ! -e {self.outage} && {self._fetch}"
        for host in hosts:
            host.set(**{**wanted, **settings})
            if kind == "library":
                self.release(host)
            host.stop()
            host.start()
        until(lambda: all(host.streams_from(hosts[0]) for host in hosts[1:]), "the replicas to stream")
        self._back_up(hosts[0])

    def _back_up(self, primary):
        if self._kind == "pgbackrest":
            primary.as_postgres(*self._tool, "backup")
        else:
            primary.as_postgres("pg_basebackup", "-D", self.directory / "base", "-X", "none", "-c", "fast")
        self.drain(primary)

    def hold(self, host):
        """Its archiver fails from now on."""
        if self._kind == "library":
            self._point_library(host, "")
        else:
            host.path(_GATE).touch()

    def release(self, host):
        if self._kind == "library":
            self._point_library(host, self.directory)
        else:
            host.path(_GATE).unlink()

    @staticmethod
    def _point_library(host, directory):
        host.sql("LOAD 'basic_archive'", f"ALTER SYSTEM SET basic_archive.archive_directory = '{directory}'")
        host.reload()

    def fall_behind(self, primary, count=8):
        """Returns the segments that its archiver has not stored."""
        self.hold(primary)
        return self.write(primary, count)

    @staticmethod
    def write(primary, count):
        primary.sql("CREATE TABLE IF NOT EXISTS kept (id serial)")
        fill = ("INSERT INTO kept DEFAULT VALUES", "SELECT pg_walfile_name(pg_switch_wal())")
        return [primary.sql(*fill)[0][0] for _each in range(count)]

    def drain(self, primary):
        """Its archiver gets through everything, so nothing has wedged it."""
        self.write(primary, 1)
        until(lambda: not list(primary.data.glob("pg_wal/archive_status/*.ready")), f"the archiver of {primary.name}")

    def lacks(self, names):
        return [name for name in names if not any(self.directory.rglob(f"{name}*"))]

    def assert_restores(self, primary):
        """The first backup, rolled forward to this moment, has the rows that the primary has."""
        rows = primary.sql("SELECT id FROM kept ORDER BY id")
        primary.sql("SELECT pg_create_restore_point('goal')")
        self.drain(primary)
        scratch = self._lab.add_machine("scratch")
        scratch.bin = primary.bin
        if self._kind == "pgbackrest":
            scratch.as_postgres(*self._tool, "restore")
        else:
            run("cp", "-a", self.directory / "base", scratch.data)
            (scratch.data / "recovery.signal").touch()
        fetch = self._fetch.replace("'", "''")
        with (scratch.data / "postgresql.auto.conf").open("a") as settings:
            settings.write(f"{_UNLIKE_A_MEMBER}restore_command = '{fetch}'\n")
            settings.write("recovery_target_name = 'goal'\nrecovery_target_action = promote\n")
        scratch.pg_ctl("start", "--no-wait")
        ends = ("recovery stopping at restore point", "recovery ended before configured recovery target")
        (end,) = until(lambda: [end for end in ends if end in scratch.log()], "the restore")
        assert end == ends[0], end
        until(lambda: scratch.answers() and scratch.writable, "the restored server")
        assert scratch.sql("SELECT id FROM kept ORDER BY id") == rows
