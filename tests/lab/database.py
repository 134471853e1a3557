"""A member's host: sshd, PostgreSQL, and the faults that befall them."""

import contextlib
import json
import os
import shlex
import shutil
import signal
from pathlib import Path

import psycopg2

from .network import Machine, run, until

DATA_DIR = "/var/lib/postgresql/data"
_SSHD = "/usr/sbin/sshd -D -e -f /run/keys/sshd_config"


def bin_dir(version):
    packaged = Path(f"/usr/lib/postgresql/{version}/bin")
    return packaged if (packaged / "postgres").exists() else Path(f"/opt/pgha-lab/postgresql-{version}/bin")


class Database(Machine):
    def __init__(self, name, number, root, keys, version, systemd=False):
        super().__init__(number)
        self.name, self.root, self.bin = name, root, bin_dir(version)
        self._blocked, self._cgroup = None, f"pgha-lab-{os.getpid()}-{number}"
        self.session_options, self._own_disk = "", ()
        self.version, self._keys, self._systemd = version, keys, systemd
        self.data_dir = f"/var/lib/postgresql/{version}/main" if systemd else DATA_DIR
        for part in ("lib", "etc", "log"):
            (root / part).mkdir(parents=True, exist_ok=True)
            shutil.chown(root / part, "postgres", "postgres")

    def __repr__(self):
        return self.name

    def path(self, inside):
        """One of its files, as seen from outside."""
        return Path(f"/proc/{self.init}/root") / str(inside).lstrip("/")

    @property
    def data(self):
        return self.path(self.data_dir)

    def power_on(self):
        root = shlex.quote(str(self.root))
        self.boot(f"""
            for private in /run /tmp /dev/shm; do mount -t tmpfs tmpfs $private; done
            mkdir /run/sshd /run/keys; install -d -o postgres /run/postgresql
            mount --bind {shlex.quote(str(self._keys))} /run/keys
            for path in etc var/lib; do
                layer={root}/layers/$path; mkdir -p $layer/upper $layer/work
                mount -t overlay -o lowerdir=/$path,upperdir=$layer/upper,workdir=$layer/work overlay /$path
            done
            mount --bind {root}/lib /var/lib/postgresql
            mount --bind {root}/etc /etc/postgresql
            mount --bind {root}/log /var/log/postgresql
            [ -z "${{PGHA_PGBOUNCER-}}" ] || mount --bind "$PGHA_PGBOUNCER" /usr/sbin/pgbouncer
            echo up; exec >{root}/log/init.log 2>&1
            LAB_CGROUP={self._cgroup}
            {_SYSTEMD if self._systemd else f"exec {_SSHD}"}
        """)
        if self._own_disk:
            self.run("mount", "-o", "loop", *self._own_disk)
        until(lambda: self.run("ss", "-Hlt", "sport = 22"), f"sshd on {self.name}")

    def reboot(self):
        self.power_off()
        self.power_on()
        self.start()

    def as_postgres(self, program, *arguments, **options):
        become = ("setpriv", "--reuid", "postgres", "--regid", "postgres", "--init-groups")
        return self.run(*become, self.bin / program, *arguments, **options)

    def pg_ctl(self, *arguments, **options):
        return self.as_postgres(
            "pg_ctl", "-D", self.data_dir, "-l", "/var/log/postgresql/lab.log", *arguments, **options
        )

    def start(self):
        (self.data / "postmaster.pid").unlink(missing_ok=True)
        # pg_ctl looks only every 100 ms.
        self.pg_ctl("start", "--no-wait")
        until(self.answers, f"{self.name} to start")

    def start_guard(self):
        """As a line in a crontab would, where there is no systemd."""
        program = f"{self.data_dir}.pgha/guard/program.pyz"
        if self.path(program).exists():
            detached = ("setsid", "--fork", "setpriv", "--reuid", "postgres", "--regid", "postgres", "--init-groups")
            self.run(*detached, "sh", "-c", f"exec /usr/bin/python3 {program} >>/var/log/postgresql/guard.log 2>&1")
            query = "SELECT FROM pg_stat_activity WHERE application_name = 'pgha-guard'"
            until(lambda: self.sql(query), f"the guard of {self.name}")

    def restart_for_ever(self):
        start = f"{self.bin}/pg_ctl start -D {self.data_dir} -l /var/log/postgresql/lab.log"
        loop = f"while sleep 0.2; do {self.bin}/pg_ctl status -D {self.data_dir} || {start}; done >/dev/null 2>&1"
        self.run("setsid", "--fork", "setpriv", "--reuid", "postgres", "sh", "-c", f"exec >/dev/null 2>&1; {loop}")

    def stop(self, mode="fast"):
        self.pg_ctl("stop", "-m", mode)

    def _postgres(self, number):
        self.signal("bin/postgres", number)
        with contextlib.suppress(AssertionError):
            self.signal("postgres: ", number)

    def kill(self):
        self._postgres(signal.SIGKILL)
        until(lambda: not self.processes("postgres: "), f"{self.name} to die")

    def hang(self):
        self._postgres(signal.SIGSTOP)

    def wake(self):
        self._postgres(signal.SIGCONT)

    def connect(self, **options):
        login = {"host": self.address, "user": "postgres", "dbname": "postgres", "connect_timeout": 10}
        login["options"] = self.session_options
        connection = psycopg2.connect(**{**login, **options})
        connection.autocommit = True
        return connection

    def answers(self):
        try:
            self.connect().close()
        except psycopg2.OperationalError:
            return False
        return True

    def sql(self, *statements, **options):
        """The last statement's rows."""
        with contextlib.closing(self.connect(**options)) as connection, connection.cursor() as cursor:
            cursor.execute("SET statement_timeout = '60s'")
            for statement in statements:
                cursor.execute(statement)
            return cursor.fetchall() if cursor.description is not None else []

    def value(self, query, **options):
        return self.sql(query, **options)[0][0]

    def set(self, **settings):
        quoted = {name: str(value).replace("'", "''") for name, value in settings.items()}
        self.sql(*(f"ALTER SYSTEM SET {name} = '{value}'" for name, value in quoted.items()))
        self.reload()

    def reload(self):
        before = self.value("SELECT pg_conf_load_time() FROM pg_reload_conf()")
        until(lambda: self.value("SELECT pg_conf_load_time()") != before, "the reload")

    def show(self, name):
        return self.value(f"SHOW {name}")

    @property
    def writable(self):
        return not self.value("SELECT pg_is_in_recovery()")

    @property
    def frozen(self):
        return self.show("primary_conninfo") == "" or "suspended" in self.show("restore_command")

    @property
    def record(self):
        return json.loads(self.value("SELECT setting FROM pg_file_settings WHERE name = 'pgha.record'"))

    @property
    def slots(self):
        return {name for (name,) in self.sql("SELECT slot_name FROM pg_replication_slots")}

    def streams_from(self, upstream):
        rows = self.sql("SELECT sender_host FROM pg_stat_wal_receiver WHERE status = 'streaming'")
        return rows in ([(upstream.address,)], [(upstream.name,)])

    @property
    def fenced(self):
        return (self.data / "standby.signal").exists() and not (self.answers() and self.writable)

    @property
    def evidence(self):
        return sorted(self.path(f"{self.data_dir}.pgha/evidence").glob("*"))

    def mount_disk(self, path, megabytes=400):
        """An empty file system of its own."""
        self.run("mkdir", "-p", path)
        self.run("mount", "-t", "tmpfs", "-o", f"size={megabytes}M,mode=700", "disk", path)
        self.run("chown", "postgres:", path)

    def open_up(self, *paths):
        """Lets any user of this machine alone reach these, wherever the checkout and Python are."""
        parents = {parent for path in paths for parent in Path(path).resolve().parents}
        for number, closed in enumerate(sorted(path for path in parents if not path.stat().st_mode & 0o001)):
            upper, work = f"/run/open{number}/upper", f"/run/open{number}/work"
            self.run("mkdir", "-p", upper, work)
            self.run(
                "mount", "-t", "overlay", "-o", f"lowerdir={closed},upperdir={upper},workdir={work}", "open", closed
            )

    def stall_program(self, program, argument=""):
        """A bin_dir in which this program, when given this argument, waits until /run/go exists."""
        directory = self.root / "bin"
        directory.mkdir()
        for real in self.bin.iterdir():
            (directory / real.name).symlink_to(real)
        (directory / program).unlink()
        stall = f"sh -c 'until [ -e /run/go ]; do sleep 0.05; done' stalled-{program} || exit"
        (directory / program).write_text(
            f'#!/bin/sh\ncase "$*" in *{argument}*) {stall};; esac\nexec {self.bin}/{program} "$@"\n'
        )
        (directory / program).chmod(0o755)
        return str(directory)

    def catch_up_with(self, primary):
        goal = primary.value("SELECT pg_current_wal_flush_lsn()")
        until(lambda: self.value(f"SELECT pg_last_wal_replay_lsn() >= '{goal}'"), f"{self.name} to catch up")

    def write_segments(self, count):
        self.sql(*["SELECT pg_logical_emit_message(true, 'lab', ''), pg_switch_wal()"] * count)

    def move_to_own_disk(self, part, megabytes=200):
        """One that can be blocked, for that part of the data directory: "/pg_wal", or "" for all of it."""
        self.stop()
        image, place = self.root / "disk.image", f"{self.data_dir}{part}"
        run("truncate", "-s", f"{megabytes}M", image)
        run("mkfs.ext4", "-q", "-m", "0", "-d", f"{self.data}{part}", image)
        self._own_disk = image, place
        self.run("mount", "-o", "loop", image, place)
        self.run("sh", "-c", f"rmdir {place}/lost+found; chown postgres: {place}; chmod 750 {place}")
        self.start()

    def move_data_to_own_disk(self, megabytes=200):
        self.stop()
        self.run("mv", self.data_dir, f"{self.data_dir}.moving")
        self.mount_disk(self.data_dir, megabytes)
        self.run("sh", "-c", f"cp -a {self.data_dir}.moving/. {self.data_dir} && rm -r {self.data_dir}.moving")
        self.start()

    def lose_disk(self):
        self.kill()
        for path in self.data.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    def fill_disk(self):
        self.run("sh", "-c", f"cat /dev/zero >>{self.data_dir}/filler", check=False)

    def promote_by_hand(self, standby_list=""):
        self.sql("SELECT pg_promote()")
        self.set(synchronous_standby_names=standby_list)

    def block_disk(self, part):
        self._blocked = f"{self.data_dir}{part}"
        self.run("fsfreeze", "--freeze", self._blocked)

    def unblock_disk(self):
        if self._blocked:
            self.run("fsfreeze", "--unfreeze", self._blocked)
            self._blocked = None

    def power_off(self):
        self.unblock_disk()  # A process that waits on a frozen file system cannot be killed.
        super().power_off()
        if self._systemd:
            remove = f"mount -t cgroup2 cgroup2 /mnt; find /mnt/{self._cgroup} -depth -type d -delete"
            run("unshare", "--mount", "--cgroup", "sh", "-c", remove, check=False)

    def log(self):
        files = sorted(self.root.rglob("*log"), key=lambda file: file.stat().st_mtime)
        return "".join(file.read_text(errors="replace") for file in files if file.is_file())


# A real systemd as the first process, which starts only sshd, Debian's units for PostgreSQL, and the collection's.
_SYSTEMD = f"""
    mkdir -p /run/units/lab.target.wants; cd /run/units
    cp /lib/systemd/system/postgresql@.service .
    for target in sysinit basic lab; do printf '[Unit]\\nDefaultDependencies=no\\n' >$target.target; done
    printf '[Service]\\nExecStart={_SSHD}\\n' >sshd.service
    ln -s ../sshd.service lab.target.wants/
    ln -s /etc/systemd/system/multi-user.target.wants/pgha-*.service lab.target.wants/
    for cluster in /etc/postgresql/*/*/; do
        unit=postgresql@$(basename $(dirname $cluster))-$(basename $cluster).service
        [ ! -d $cluster ] || ln -s ../postgresql@.service lab.target.wants/$unit
    done
    mount -t tmpfs tmpfs /sys/fs/cgroup; mount -t cgroup2 cgroup2 /sys/fs/cgroup
    mkdir /sys/fs/cgroup/$LAB_CGROUP; echo $$ >/sys/fs/cgroup/$LAB_CGROUP/cgroup.procs
    mount -o bind,ro /proc/sys /proc/sys
    exec unshare --cgroup --uts bash -ec 'umount /sys/fs/cgroup; mount -t cgroup2 cgroup2 /sys/fs/cgroup
        export container=lab SYSTEMD_UNIT_PATH=/run/units:/etc/systemd/system SYSTEMD_GENERATOR_PATH=/run/none
        exec /lib/systemd/systemd --unit=lab.target'
"""


def make_keys(directory):
    directory.mkdir()
    for name in ("host", "user"):
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", directory / name)
    (directory / "known_hosts").write_text(f"10.77.0.* {(directory / 'host.pub').read_text()}")
    (directory / "sshd_config").write_text(
        "HostKey /run/keys/host\nAuthorizedKeysFile /run/keys/user.pub\nStrictModes no\nUsePAM no\nPidFile none\n"
        "KexAlgorithms curve25519-sha256\nPermitUserRC no\nSetEnv HOME=/run/sshd\nSubsystem sftp internal-sftp\n"
    )
