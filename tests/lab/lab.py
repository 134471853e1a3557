"""A controller, database hosts and an inventory."""

import contextlib
import fcntl
import hashlib
import json
import os
import re
import shutil
import signal
import time

from .database import DATA_DIR, Database, bin_dir, make_keys
from .distance import FarNetwork
from .hardening import harden
from .ledger import Ledger
from .network import CLIENT, SUBSCRIBER, Machine, run, until
from .runs import Run, environment

ADMIN_PASSWORD = 'adm1n\'s \\ "pass:word"'
REPLICATION_PASSWORD = "re:pl\\ica 'pass' wörd"
_LOSES_DATA = re.compile("pgha_(accept_data_loss|declare_primary|discard_data|give_up_slots|release_slots)")
SMALL = {"shared_buffers": "16MB", "max_connections": 40, "autovacuum": False, "min_wal_size": "32MB"}


def loses_data(words):
    return bool(_LOSES_DATA.search(" ".join(words)))


class Lab:
    def __init__(self, root, templates):
        self.root, self._templates = root, templates
        root.chmod(0o755)
        self.hosts, self.runs, self.ledger = [], [], None
        self.cleanup = contextlib.ExitStack()
        self.keys = root / "keys"
        make_keys(self.keys)
        self.env = environment(root)
        self.controller = Machine(9)
        self.controller.boot("mount -t tmpfs tmpfs /run; echo up; sleep infinity & wait")
        self.hostvars, self.other_hosts, self.machines, self.router_vars = {}, {}, [], {}
        self.groups = {"pgha_routers": {"hosts": self.router_vars}}
        self.vars = {
            "ansible_user": "root",
            "ansible_python_interpreter": os.environ.get("PGHA_MEMBER_PYTHON", "/usr/bin/python3"),
            "ansible_ssh_private_key_file": str(self.keys / "user"),
            "ansible_ssh_common_args": f"-o UserKnownHostsFile={self.keys / 'known_hosts'}",
            "pgha_admin_password": ADMIN_PASSWORD,
            "pgha_replication_password": REPLICATION_PASSWORD,
            "pgha_admin_networks": [self.controller.address],
            "pgha_settings": SMALL,
        }

    def close(self):
        self.cleanup.close()
        if self.ledger:
            self.ledger.stop()
        for machine in (self.controller, *self.hosts, *self.machines):
            machine.power_off()

    def add_hosts(self, count=3, version=15, shard="orders", zones=None, systemd=False, names=None):
        """Empty ones, named db1, db2 and so on."""
        added = []
        for index in range(count):
            number = len(self.hosts) + 1
            name = names[index] if names else f"db{number}"
            host = Database(name, 10 + number, self.root / f"host{number}", self.keys, version, systemd)
            self.hosts.append(host)
            added.append(host)
            host.power_on()
            self.hostvars[name] = {"ansible_host": host.address, "pgha_shard": shard}
            if not systemd:
                self.hostvars[name].update(pgha_data_dir=DATA_DIR, pgha_bin_dir=str(bin_dir(version)))
            if zones:
                self.hostvars[name]["pgha_zone"] = zones[index]
        return added

    def add_machine(self, name, systemd=False):
        """One that is in the inventory, and no member."""
        number = 50 + len(self.machines)
        machine = Database(name, number, self.root / f"host{number}", self.keys, 15, systemd)
        self.machines.append(machine)
        machine.power_on()
        self.other_hosts[name] = {"ansible_host": machine.address}
        return machine

    def add_router(self, kind, systemd=False):
        router = self.add_machine(f"{kind}{len(self.machines) + 1}", systemd)
        self.router_vars[router.name] = {"pgha_router": kind}
        return router

    def add_follower(self, **variables):
        (host,) = self.add_hosts(1, self.hosts[0].version)
        self.hostvars[host.name].update(pgha_follower=True, **variables)
        return host

    def add_witness(self, shard="orders", **variables):
        (host,) = self.add_hosts(1, self.hosts[0].version, shard)
        self.hostvars[host.name].update(pgha_witness=True, **variables)
        return host

    def shard(
        self,
        count=3,
        version=15,
        name="orders",
        zones=None,
        writers=True,
        plain=False,
        witness=False,
        far=0,
        **variables,
    ):
        """A running shard, its primary first and any witness last. `setup` builds each kind once, and tests get copies.

        Unless it is `plain`, it has been hardened since. The last `far` members are in the site dr, 60 ms away.
        """
        kind = json.dumps(
            [
                len(self.hosts),
                count,
                version,
                zones,
                plain,
                witness,
                far,
                variables,
                self.env["ANSIBLE_COLLECTIONS_PATH"],
            ]
        )
        template = self._templates / hashlib.sha256(kind.encode()).hexdigest()[:16]
        copies = self.add_hosts(count, version, name, zones)
        hosts = [*copies, self.add_witness(name)] if witness else copies
        for host in hosts:
            self.hostvars[host.name].update(variables)
        for index, host in enumerate(copies if far else ()):
            self.hostvars[host.name]["pgha_site"] = "main" if index < count - far else "dr"
        with template.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not template.exists():
                self._build(hosts, template, [] if plain else copies)
        for host in hosts:
            run("cp", "-a", f"{template / host.name}/.", host.root / "lib")
            host.start()
        primary, *replicas = copies
        until(lambda: all(any(map(replica.streams_from, copies)) for replica in replicas), "the replicas to stream")
        if far:
            network = FarNetwork(self, round_trip=0.06)
            for host in copies[-far:]:
                network.attach(host)
        for host in hosts:
            host.start_guard()
        primary.sql("INSERT INTO ledger VALUES (0)")
        for replica in replicas:
            replica.catch_up_with(primary)
        if writers:
            self.start_writers(copies)
        return hosts

    def _build(self, hosts, template, to_harden):
        self.play("setup", "--limit", hosts[0].name).ok()
        self.open_to_tests(hosts)
        if to_harden:
            harden(to_harden)
        draft = template.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        for host in hosts:
            if host.processes("program.pyz"):
                host.signal("program.pyz", signal.SIGKILL)
            host.stop()
            run("cp", "-a", host.root / "lib", draft / host.name)
        draft.rename(template)

    def open_to_tests(self, hosts):
        for host in hosts:
            debian = host.path(f"/etc/postgresql/{host.version}/main/pg_hba.conf")
            with (debian if debian.exists() else host.data / "pg_hba.conf").open("a") as hba:
                hba.writelines(f"host all,replication all {client}/32 trust\n" for client in (CLIENT, SUBSCRIBER))
            host.pg_ctl("reload")
            until(host.answers, f"{host.name} to let the tests in")
        for host in hosts:
            if host.writable:
                host.sql("CREATE TABLE IF NOT EXISTS ledger (id bigint PRIMARY KEY)")

    def start_writers(self, hosts, pause=0.08):
        self.ledger = Ledger({host.name: {"host": host.address, "user": "postgres"} for host in hosts}, pause)
        until(lambda: len(self.ledger.commits) > 2, "the first commits")

    def wait_for_commits(self, host, count=3):
        now = time.monotonic()
        until(lambda: len(self.ledger.sent_to(host.name, now)) >= count, f"commits on {host.name}")

    def assert_serves(self, primary, *replicas):
        """It commits, the replicas follow it, and it has every commit that anyone ever acknowledged."""
        self.wait_for_commits(primary)
        for replica in replicas:
            until(lambda replica=replica: replica.streams_from(primary), f"{replica.name} to stream")
            replica.catch_up_with(primary)
            assert not replica.frozen
        acknowledged = {commit.id for commit in self.ledger.commits}
        assert not acknowledged - {row[0] for row in primary.sql("SELECT id FROM ledger")}, "commits were lost"

    def fail_over(self, primary, diverge=True):
        """Kills it, after it has committed something that no replica has. Returns its successor."""
        if diverge:
            primary.cut_from(*(host for host in self.hosts if host is not primary))
            self.lost_xid = primary.sql(
                "SET synchronous_commit = local", "CREATE TABLE forked AS SELECT txid_current()", "TABLE forked"
            )[0][0]
        primary.kill()
        run = self.play("failover", "--limit", primary.name).ok()
        primary.heal()
        return self.primary_of(run)

    def new_primary(self, *replicas):
        return until(lambda: next((host for host in replicas if host.writable), None), "a promotion")

    def primary_of(self, finished):
        return next(host for host in self.hosts if host.name == finished.shard["primary"])

    def inventory(self):
        path = self.root / f"inventory{len(self.runs)}.json"
        groups = {"pgha": {"hosts": self.hostvars}, **self.groups}
        path.write_text(json.dumps({"all": {"hosts": self.other_hosts, "vars": self.vars}, **groups}))
        return path

    def start(self, playbook, *arguments, pause_before="", inventory=None, env=None, **variables):
        playbook = playbook if "/" in str(playbook) else f"pgha.shard.{playbook}"
        arguments = [playbook, *arguments, "-i", inventory or self.inventory(), "-e", json.dumps(variables)]
        return self._run(arguments, {"LAB_PAUSE_BEFORE": pause_before, **(env or {})})

    def paste(self, finished, holding):
        """Runs, word for word, the first command that a run suggested with this text in it."""
        commands = [words for words in finished.suggestions if holding in " ".join(words)]
        assert commands, f"no suggestion has {holding!r}: {finished.shard['reason']} {finished.problems}"
        return self.run_words(commands[0])

    def run_words(self, words):
        return self._run(words, {}).wait()

    def follow_advice(self, finished, *arguments):
        """Runs the first suggested command that loses no data, and so on, until the shard is healthy.

        `arguments` are those that the operator adds to a status of their own.
        """
        taken = []
        while len(taken) < 8:
            safe = [words for words in finished.commands if not loses_data(words)]
            if not safe or "pgha.shard.status" in safe[0]:
                finished = self.play("status", *arguments)
                if finished.verdict == "healthy":
                    return taken
                safe = [words for words in finished.commands if not loses_data(words)]
            assert safe, f"no way on after {taken}:\n{finished.output[-1500:]}"
            taken.append(next(word for word in safe[0] if word.startswith("pgha.shard.")).rpartition(".")[2])
            finished = self.run_words(safe[0])
        raise AssertionError(f"the advice goes round in circles: {taken}")

    def events(self):
        """The lines that every watch has printed so far, in their order."""
        return sorted(line for run in self.runs for line in run.output.splitlines() if re.match(r"\d{4}-", line))

    def _run(self, arguments, more_env):
        env = {**self.env, **more_env}
        self.runs.append(Run(self.controller, self.root / f"run{len(self.runs)}", arguments, env))
        return self.runs[-1]

    def play(self, playbook, *arguments, **variables):
        return self.start(playbook, *arguments, **variables).wait()

    def watch(self, **variables):
        """Returns once it has had its first look."""
        watcher = self.start("watch", **{"pgha_watch_seconds": 600, **variables})
        query = (
            "SELECT count(*) FROM pg_stat_activity WHERE application_name ~ '^pgha-(watch|control)' AND state = 'idle'"
        )
        watcher.says(": Watch]")
        until(lambda: any(host.answers() and host.value(query) for host in self.hosts), "the watch to connect")
        return watcher
