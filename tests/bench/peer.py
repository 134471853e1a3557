"""What the peers share: plain PostgreSQL on the lab's hosts, and an agent beside it."""

import fcntl
import shutil

from lab.database import DATA_DIR
from lab.lab import SMALL
from lab.network import run

from .trial import HUNG_DISK, MEMBERS, PAIR, VERSION, Contender

HOME = "/var/lib/postgresql"


class Peer(Contender):
    def stopped_hosts(self):
        """Copies of one cleanly stopped server, all but the first marked as standbys."""
        primary, *replicas = hosts = self.lab.add_hosts(2 if self.fault == PAIR else MEMBERS, VERSION)
        template = self.templates / "plain"
        with template.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not template.exists():
                _initialise(primary)
                run("mv", primary.root / "lib/data", template)
        for host in hosts:
            run("cp", "-a", template, host.root / "lib/data")
        for host in replicas:
            write(host, f"{DATA_DIR}/standby.signal", "")
        if self.fault == HUNG_DISK:
            # The move takes a running server, and an agent would act on its restart.
            primary.start()
            primary.move_to_own_disk("/pg_wal")
            primary.stop()
        return hosts


def _initialise(host):
    host.as_postgres("initdb", "--no-sync", "--encoding=UTF8", "--locale=C.UTF-8", DATA_DIR)
    write(host, f"{DATA_DIR}/pg_hba.conf", "local all all trust\nhost all,replication all samenet trust\n")
    configure(host, listen_addresses="*", wal_log_hints="on", **SMALL)
    host.start()
    host.sql("CREATE TABLE ledger (id bigint PRIMARY KEY)")
    host.stop()


def configure(host, **settings):
    with (host.data / "postgresql.conf").open("a") as file:
        file.writelines(f"{name} = '{value}'\n" for name, value in settings.items())


def write(host, path, text):
    host.path(path).write_text(text)
    host.path(path).chmod(0o600)
    shutil.chown(host.path(path), "postgres", "postgres")


def as_postgres(*command):
    """With nothing of the caller's environment, such as a proxy."""
    become = ("setpriv", "--reuid", "postgres", "--regid", "postgres", "--init-groups")
    return (*become, "env", "-i", f"--chdir={HOME}", f"HOME={HOME}", "PATH=/usr/bin:/bin", "LANG=C.UTF-8", *command)


def spawn(machine, log, *command):
    """It ends when the machine is powered off."""
    machine.run("sh", "-c", 'log=$1; shift; setsid --fork "$@" </dev/null >"$log" 2>&1', "sh", log, *command)


def quorum_size(primary):
    """How many replicas stream and may acknowledge."""
    return primary.value(
        "SELECT count(*) FROM pg_stat_replication WHERE state = 'streaming' AND sync_state IN ('quorum', 'sync')"
    )
