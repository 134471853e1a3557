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
_NOISE = ("TASK", "PLAY", "ok: ", "changed: ", "skipping: ", *MEMBERS)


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
        self.ports = dict(zip(MEMBERS, free_ports(len(MEMBERS))))
        user = "postgres" if os.getuid() == 0 else pwd.getpwuid(os.getuid()).pw_name
        shutil.chown(root, user)
        shared = {
            "ansible_connection": "local",
            "ansible_python_interpreter": sys.executable,
            "pgha_shard": "demo",
            "pgha_address": "127.0.0.1",
            "pgha_bin_dir": str(find_bin_dir()),
            "pgha_os_user": user,
            "pgha_admin_password": self.password,
            "pgha_replication_password": secrets.token_hex(12),
            "pgha_admin_networks": ["127.0.0.1"],
            "pgha_settings": {"unix_socket_directories": str(root)},
            "pgha_report_file": str(root / "report.json"),
        }
        hosts = {name: {"pgha_port": port, "pgha_data_dir": str(root / name)} for name, port in self.ports.items()}
        (root / "inventory.json").write_text(json.dumps({"pgha": {"hosts": hosts, "vars": shared}}))

    def play(self, name):
        print(f"\n$ ansible-playbook -i inventory.json pgha.shard.{name}", flush=True)
        command = [Path(sys.executable).with_name("ansible-playbook"), "-i", "inventory.json", f"pgha.shard.{name}"]
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen(
            command, cwd=self.root, env={**os.environ, "PYTHONWARNINGS": "ignore"}, text=True, **streams
        ) as run:
            for line in run.stdout:
                if line.strip() and not line.startswith(_NOISE):
                    print(line, end="", flush=True)
        if run.returncode:
            sys.exit(f"pgha.shard.{name} failed.")
        return json.loads((self.root / "report.json").read_text())["shards"]["demo"]["primary"]

    def login(self, name):
        return {
            "host": "127.0.0.1",
            "port": self.ports[name],
            "user": "pgha_admin",
            "password": self.password,
            "dbname": "postgres",
        }

    def sql(self, name, query):
        with (
            contextlib.closing(psycopg2.connect(**self.login(name))) as connection,
            connection,
            connection.cursor() as cursor,
        ):
            cursor.execute(query)
            return cursor.fetchall() if cursor.description else []

    def signal(self, name, number):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            os.kill(int((self.root / name / "postmaster.pid").read_text().split()[0]), number)

    def close(self):
        for name in MEMBERS:
            self.signal(name, signal.SIGQUIT)
        until(lambda: not list(self.root.glob("*/postmaster.pid")), "the servers to stop")
        shutil.rmtree(self.root)

    def crash(self, name):
        # An immediate shutdown leaves the data as a crash does, and no shared memory behind.
        self.signal(name, signal.SIGQUIT)


def main():
    with contextlib.closing(Demo(Path(tempfile.mkdtemp(prefix="pgha-demo-")))) as demo:
        old = demo.play("setup")
        demo.sql(old, "CREATE TABLE ledger (id bigint PRIMARY KEY)")
        ledger = Ledger({name: demo.login(name) for name in MEMBERS}, pause=0.005)
        until(lambda: len(ledger.commits) >= 200, "the first commits")
        print(f"\n{len(ledger.commits)} commits so far. Killing {old}, the primary.")
        killed = time.monotonic()
        demo.crash(old)
        new = demo.play("failover")
        until(lambda: ledger.sent_to(new), "a commit on the new primary")
        outage = ledger.longest_gap(killed)
        demo.play("rejoin")
        ledger.stop()
        lost = ledger.missing_from(demo.sql(new, "SELECT id FROM ledger"))
        print(f"\nWrites stopped for {outage:.1f} s, the start of Ansible included.")
        back = demo.sql(old, "SELECT status FROM pg_stat_wal_receiver")[0][0]
        print(f"{new} is the primary, and {old} is back as a replica ({back}).")
        print(f"Commits acknowledged: {len(ledger.commits)}. Lost: {len(lost)}.")
    sys.exit(bool(lost))


if __name__ == "__main__":
    main()
