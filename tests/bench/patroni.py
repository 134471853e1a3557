"""Patroni in strict quorum mode, with etcd on a machine that no fault touches.

A pair is in plain synchronous mode instead, and not strict, which lets its primary go on alone.
"""

import contextlib
import http.client
import json
import time
from pathlib import Path

from lab.database import DATA_DIR
from lab.lab import SMALL
from lab.network import Machine, run, until

from .peer import HOME, Peer, as_postgres, quorum_size, spawn, write
from .trial import CUT, DEATHS, HUNG_DISK, PAIR, RETURN

_PROGRAM = Path("/opt/pgha-lab/patroni/bin/patroni")
_API_PORT, _ETCD_PORT = 8008, 2379


class _Patroni(Peer):
    agent = str(_PROGRAM)
    side_by_side = (*DEATHS, PAIR, RETURN)  # It waits for a key in etcd to expire.
    hopeless = (HUNG_DISK, CUT)
    cap_seconds = 90
    ttl = retry_timeout = None

    @staticmethod
    def versions():
        return {"Patroni": run(_PROGRAM, "--version").split()[1], "etcd": run("etcd", "--version").split()[2]}

    def build(self):
        etcd = self._start_etcd()
        primary, *replicas = hosts = self.stopped_hosts()
        self._start(primary, etcd)
        until(lambda: ask(primary, "GET", "/primary"), "Patroni to take the lead")
        for replica in replicas:
            self._start(replica, etcd)
        until(lambda: _settled(primary, replicas), "Patroni to form its quorum")
        # Forming the shard takes several loops, so it was done with short ones.
        assert ask(primary, "PATCH", "/config", {"loop_wait": self.loop_seconds})
        until(lambda: all(map(self._has_its_timers, hosts)), "Patroni to apply its timers")
        time.sleep(self.loop_seconds)
        until(lambda: _settled(primary, replicas), "Patroni to settle")
        return hosts

    def switch_over(self, primary, candidate):
        # The ledger judges the result: the API stops waiting for it after two loops.
        request = {"leader": primary.name, "candidate": candidate.name}
        status, answer = _request(primary, "POST", "/switchover", request)
        assert status in (200, 503), answer

    def start_at_boot(self, host):
        spawn(host, "/var/log/postgresql/patroni.log", *as_postgres(_PROGRAM, f"{HOME}/patroni.yml"))

    def _start_etcd(self):
        etcd, root = Machine(8), self.lab.root
        etcd.boot("echo up; sleep infinity & wait")
        self.lab.cleanup.callback(etcd.power_off)
        url = f"http://{etcd.address}:{_ETCD_PORT}"
        options = (f"--data-dir={root}/etcd", f"--listen-client-urls={url}", f"--advertise-client-urls={url}")
        spawn(etcd, root / "etcd.log", "env", "-i", "/usr/bin/etcd", *options)
        until(lambda: ask(etcd, "GET", "/health", port=_ETCD_PORT), "etcd to start")
        return etcd

    def _start(self, host, etcd):
        api = f"{host.address}:{_API_PORT}"
        shared = {
            "ttl": self.ttl,
            "loop_wait": 1,
            "retry_timeout": self.retry_timeout,
            "synchronous_mode": True if self.fault == PAIR else "quorum",
            "synchronous_mode_strict": self.fault != PAIR,
            "synchronous_node_count": 1,
            "postgresql": {"use_pg_rewind": True, "parameters": SMALL},
        }
        config = {
            "scope": "orders",
            "name": host.name,
            "restapi": {"listen": api, "connect_address": api},
            "etcd3": {"hosts": f"{etcd.address}:{_ETCD_PORT}"},
            "bootstrap": {"dcs": shared},
            "watchdog": {"mode": "off"},  # The lab's hosts share a kernel, which a watchdog would reset.
            "postgresql": {
                "listen": "0.0.0.0:5432",
                "connect_address": f"{host.address}:5432",
                "data_dir": DATA_DIR,
                "bin_dir": str(host.bin),
                "authentication": {"superuser": {"username": "postgres"}, "replication": {"username": "postgres"}},
            },
        }
        write(host, f"{HOME}/patroni.yml", json.dumps(config))
        self.start_at_boot(host)

    def _has_its_timers(self, host):
        applied = json.loads((host.data / "patroni.dynamic.json").read_text())
        timers = {"ttl": self.ttl, "loop_wait": self.loop_seconds, "retry_timeout": self.retry_timeout}
        return all(applied[name] == value for name, value in timers.items())


class PatroniDefaults(_Patroni):
    name, title = "patroni-defaults", "Patroni, defaults"
    ttl, loop_seconds, retry_timeout = 30, 10, 10
    # Its shards are slow to settle, and all but idle while they wait for their turn to switch over.
    faults = side_by_side = (*DEATHS, "switchover")


class PatroniMinimums(_Patroni):
    name, title = "patroni-minimums", "Patroni, minimums"
    ttl, loop_seconds, retry_timeout = 20, 1, 3


def _settled(primary, replicas):
    """PostgreSQL and etcd agree that any one of the replicas acknowledges."""
    mode, rule = ("quorum", "ANY 1 ") if len(replicas) > 1 else ("sync", replicas[0].name)
    members = json.loads(ask(primary, "GET", "/cluster") or "{}").get("members", [])
    voters = [member for member in members if (member["role"], member["state"]) == (f"{mode}_standby", "streaming")]
    return (
        len(voters) == len(replicas) == quorum_size(primary)
        and primary.show("synchronous_standby_names").startswith(rule)
        and all(ask(replica, "GET", f"/{mode}") for replica in replicas)
    )


def _request(machine, method, path, body=None, port=_API_PORT):
    with contextlib.closing(http.client.HTTPConnection(machine.address, port, timeout=60)) as connection:
        connection.request(method, path, body and json.dumps(body))
        response = connection.getresponse()
        return response.status, response.read()


def ask(*arguments, **options):
    """The answer, or None unless the request succeeded."""
    try:
        status, answer = _request(*arguments, **options)
    except ConnectionError:
        return None
    return answer if status == 200 else None
