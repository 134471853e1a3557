"""A shard on loopback loses its primary under load. Run by `make demo`."""

import contextlib
import json
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psycopg2

from lab.ledger import Ledger
from lab.network import until

MEMBERS = ("db1", "db2", "db3")
SUBSCRIBER = "subscriber"
TABLE = "CREATE TABLE ledger (id bigint PRIMARY KEY)"
_NOISE = ("TASK", "PLAY", "ok: ", "changed: ", "skipping: ", *(f"{name} " for name in MEMBERS))


def find_bin_dir():
    if chosen := os.environ.get("PGHA_BIN_DIR"):
        return Path(chosen)
    found = sorted(
        [*Path("/usr/lib/postgresql").glob("1[5-8]/bin/pg_ctl"), *Path("/usr").glob("pgsql-1[5-8]/bin/pg_ctl")]
    )
    if pg_ctl := (found[-1] if found else shutil.which("pg_ctl")):
        return Path(pg_ctl).resolve().parent
    sys.exit("The demo needs PostgreSQL 15 to 18. Install it, or set PGHA_BIN_DIR to the directory that has pg_ctl.")


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class Demo:
    def __init__(self, root):
        self.root, self.password = root, secrets.token_hex(12)
        self.ports = dict(zip((*MEMBERS, SUBSCRIBER), free_ports(len(MEMBERS) + 1)))
        user = "postgres" if os.getuid() == 0 else pwd.getpwuid(os.getuid()).pw_name
        shutil.chown(root, user)
        self.bin_dir, self.user = find_bin_dir(), user if os.getuid() == 0 else None
        shared = {
            "ansible_connection": "local",
            "ansible_python_interpreter": sys.executable,
            "pgha_shard": "demo",
            "pgha_address": "127.0.0.1",
            "pgha_bin_dir": str(self.bin_dir),
            "pgha_os_user": user,
            "pgha_admin_password": self.password,
            "pgha_replication_password": secrets.token_hex(12),
            "pgha_admin_networks": ["127.0.0.1"],
            "pgha_settings": {"unix_socket_directories": str(root)},
            "pgha_report_file": str(root / "report.json"),
        }
        hosts = {name: {"pgha_port": self.ports[name], "pgha_data_dir": str(root / name)} for name in MEMBERS}
        (root / "inventory.json").write_text(json.dumps({"pgha": {"hosts": hosts, "vars": shared}}))

    def play(self, name, *variables):
        arguments = ["-i", "inventory.json", f"pgha.shard.{name}", *(f"-e{variable}" for variable in variables)]
        print("\n$ ansible-playbook", *arguments, flush=True)
        command = [Path(sys.executable).with_name("ansible-playbook"), *arguments]
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        env = {**os.environ, "PYTHONWARNINGS": "ignore"}
        with subprocess.Popen(command, cwd=self.root, env=env, text=True, **streams) as run:
            for line in run.stdout:
                if line.strip() and not line.startswith(_NOISE):
                    print(line, end="", flush=True)
        if run.returncode:
            sys.exit(f"pgha.shard.{name} failed.")
        return json.loads((self.root / "report.json").read_text())["shards"]["demo"]

    def login(self, name):
        return {"host": "127.0.0.1", "port": self.ports[name], "user": "pgha_admin", "password": self.password}

    def sql(self, name, *statements):
        with contextlib.closing(psycopg2.connect(dbname="postgres", **self.login(name))) as connection:
            connection.autocommit = True
            cursor = connection.cursor()
            for statement in statements:
                cursor.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def run(self, program, *arguments):
        command = [self.bin_dir / program, "-D", self.root / SUBSCRIBER, *arguments]
        subprocess.run(command, cwd="/", user=self.user, stdout=subprocess.DEVNULL, check=True)

    def start_subscriber(self):
        options = f"-p {self.ports[SUBSCRIBER]} -h 127.0.0.1 -k '' -c wal_retrieve_retry_interval=500"
        self.run("pg_ctl", "start", "-o", options, "-l", self.root / "subscriber.log")

    def subscribe(self):
        passfile = self.root / "password"
        passfile.write_text(self.password)
        self.run("initdb", "--no-sync", "-U", "pgha_admin", "--auth=scram-sha-256", f"--pwfile={passfile}")
        self.start_subscriber()
        ports = ",".join(str(self.ports[name]) for name in MEMBERS)
        hosts = f"host={','.join(['127.0.0.1'] * len(MEMBERS))} port={ports} target_session_attrs=primary"
        source = f"{hosts} dbname=postgres user=pgha_admin password={self.password}"
        self.sql(
            SUBSCRIBER,
            TABLE,
            f"CREATE SUBSCRIPTION sub CONNECTION '{source}' PUBLICATION ledger WITH (copy_data = off)",
        )

    def crash(self, name):
        """An immediate shutdown leaves the data as a crash does, and no shared memory behind."""
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            os.kill(int((self.root / name / "postmaster.pid").read_text().split()[0]), signal.SIGQUIT)

    def close(self):
        for name in self.ports:
            self.crash(name)
        until(lambda: not list(self.root.glob("*/postmaster.pid")), "the servers to stop")
        shutil.rmtree(self.root)


def main():
    with contextlib.closing(Demo(Path(tempfile.mkdtemp(prefix="pgha-demo-")))) as demo:
        old = demo.play("setup")["primary"]
        demo.sql(old, TABLE, "CREATE PUBLICATION ledger FOR TABLE ledger")
        print("\nAdding a logical subscriber. The replicas need a copy of its slot.")
        demo.subscribe()
        demo.play("setup", "pgha_allow_restart=true")
        demo.run("pg_ctl", "stop")
        ledger = Ledger({name: {**demo.login(name), "dbname": "postgres"} for name in MEMBERS}, pause=0.005)
        until(lambda: len(ledger.commits) >= 200, "the first commits")
        print(f"\nThe subscriber is stopped, and lacks {len(ledger.commits)} commits. Killing {old}, the primary.")
        killed = time.monotonic()
        demo.crash(old)
        new = demo.play("failover")["primary"]
        until(lambda: ledger.sent_to(new), "a commit on the new primary")
        outage = ledger.longest_gap(killed)
        print("\nStarting the subscriber.")
        demo.start_subscriber()
        demo.play("rejoin")
        ledger.stop()
        rows = demo.sql(new, "SELECT id FROM ledger ORDER BY id")
        until(lambda: rows[-1] in demo.sql(SUBSCRIBER, "SELECT id FROM ledger"), "the subscriber to catch up")
        lost, missed = ledger.missing_from(rows), set(rows) - set(demo.sql(SUBSCRIBER, "SELECT id FROM ledger"))
        back = demo.sql(old, "SELECT status FROM pg_stat_wal_receiver")[0][0]
        print(f"\nWrites stopped for {outage:.1f} s, the start of Ansible included.")
        print(
            f"Commits acknowledged: {len(ledger.commits)}. Lost: {len(lost)}. Missed by the subscriber: {len(missed)}."
        )
        print(f"{new} is the primary, and {old} is back as a replica ({back}).")
    sys.exit(bool(lost or missed))


if __name__ == "__main__":
    main()
