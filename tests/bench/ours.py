"""This collection, with its default settings unless a fault or a contender needs another.

Its servers are plain ones, as the peers' are.
"""

import random
import threading

from lab.database import DATA_DIR
from lab.network import run, until
from lab.runs import TOOLS

from .peer import as_postgres, quorum_size, spawn
from .trial import CUT, DEATHS, HUNG_DISK, MEMBERS, PAIR, RETURN, VERSION, Contender

_GUARD = f"{DATA_DIR}.pgha/guard/program.pyz"
_BETWEEN_HEALS = 20  # As the bastion's timer has it.


class _Ours(Contender):
    @staticmethod
    def versions():
        banner = run(TOOLS / "ansible-playbook", "--version", input="")
        return {"ansible-core": banner.partition("[core ")[2].partition("]")[0]}

    def build(self):
        primary, *replicas = hosts = self._shard()
        if self.fault == HUNG_DISK:
            primary.move_to_own_disk("/pg_wal")
            until(lambda: quorum_size(primary) == len(replicas), "the replicas to stream again")
        # A guard shares its server's fate, as a peer's agent does.
        self.agent = _GUARD if primary.processes(_GUARD) else None
        return hosts

    def start_at_boot(self, host):
        host.start()
        if self.agent:
            # Database.start_guard would wait for it on a server that it may stop at once.
            spawn(host, "/var/log/postgresql/guard.log", *as_postgres("/usr/bin/python3", _GUARD))

    def _shard(self):
        if self.fault == PAIR:
            *hosts, _witness = self.lab.shard(2, VERSION, witness=True, writers=False, plain=True, pgha_min_acks=0)
            return hosts
        variables = {"pgha_heal": "rejoin"} if self.fault == RETURN else {}
        return self.lab.shard(MEMBERS, VERSION, writers=False, plain=True, **variables)


class Watch(_Ours):
    name, title = "watch", "pgha.shard watch"
    side_by_side = (HUNG_DISK, CUT, RETURN)

    def build(self):
        hosts = super().build()
        self.lab.watch()
        if self.fault == RETURN:
            _heal_on_a_timer(self.lab)
        return hosts

    def switch_over(self, primary, candidate):
        self.lab.play("switchover", "--limit", primary.name, pgha_candidate=candidate.name).ok()


class QuickWatch(Watch):
    name, title = "watch-1s", "pgha.shard watch, 1 s"
    faults = ("black hole", "hang")

    def _shard(self):
        return self.lab.shard(MEMBERS, VERSION, writers=False, plain=True, pgha_dead_after_seconds=1)


class Failover(_Ours):
    """Started at the moment of the fault, so its figures include the start of Ansible."""

    name, title = "failover", "pgha.shard failover"
    faults = DEATHS

    def react(self, primary):
        self.lab.start("failover", "--limit", primary.name)


def _heal_on_a_timer(lab):
    def repeat():
        pause = random.uniform(0, _BETWEEN_HEALS)
        while not closing.wait(pause):
            # A run may fail while a host is down, and a timer goes on regardless.
            heal, pause = lab.start("heal"), _BETWEEN_HEALS
            while heal.running and not closing.wait(0.1):
                pass

    closing, timer = threading.Event(), threading.Thread(target=repeat)
    timer.start()
    lab.cleanup.callback(timer.join)
    lab.cleanup.callback(closing.set)
