"""One fault on one fresh shard, measured in the same way whoever manages the shard."""

import contextlib
import random
import signal
import tempfile
import time
from pathlib import Path
from typing import NamedTuple, Optional

import psycopg2

from lab.lab import Lab

DEATHS = ("crash", "black hole", "hang")
HUNG_DISK, CUT, PAIR, RETURN = HARD_FAULTS = ("hung disk", "cut from replicas", "pair's replica", "return")
FAULTS = (*DEATHS, "switchover", *HARD_FAULTS)
MEMBERS = 4
VERSION = 15
_AFTERMATH = 1.5  # Writes that come back and stop again at once were not back.
_HARD_CAP = 40


class Outcome(NamedTuple):
    seconds: Optional[float]  # None if writes, or the host that returns, were not back within the cap.
    lost: int
    commits: int


class Contender:
    """Each trial makes an instance."""

    name = title = ""
    faults = FAULTS
    agent = None  # Part of the command line of its process on a member's host.
    loop_seconds = 1
    cap_seconds = 60
    side_by_side = ()  # The faults whose runs mostly wait, and so may overlap. Switchovers take turns.
    hopeless = ()  # The faults that it has no means to mend. One run is enough, if it bears that out.

    def __init__(self, lab, templates, fault=None):
        self.lab, self.templates, self.fault = lab, templates, fault

    @classmethod
    def cap(cls, fault):
        return _HARD_CAP if fault in HARD_FAULTS else cls.cap_seconds

    @staticmethod
    def versions():
        raise NotImplementedError

    def build(self):
        """The data members of a settled shard that suits the fault and has a ledger table, its primary first."""
        raise NotImplementedError

    def switch_over(self, primary, candidate):
        raise NotImplementedError

    def start_at_boot(self, host):
        """What the host's units would start."""
        raise NotImplementedError

    def react(self, primary):
        """Whatever an operator must do after a fault."""


@contextlib.contextmanager
def fresh_lab(templates):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as root, contextlib.closing(Lab(Path(root), templates)) as lab:
        yield lab


def measure(kind, fault, templates, wait_for_turn):
    with fresh_lab(templates) as lab:
        contender = kind(lab, templates, fault)
        primary, *replicas = hosts = contender.build()
        wait_for_turn()
        lab.start_writers(hosts, pause=0.01)
        time.sleep(1 + random.uniform(0, contender.loop_seconds))
        struck = time.monotonic()
        assert lab.ledger.sent_to(primary.name, struck - 1), "the shard was not committing before the fault"
        _strike(contender, fault, primary, replicas)
        cap, heirs = kind.cap(fault), hosts if fault in (HUNG_DISK, CUT, PAIR) else replicas
        winner = _next_to_commit(lab.ledger, heirs, struck + cap)
        if winner:
            time.sleep(_AFTERMATH)
            winner = _next_to_commit(lab.ledger, heirs, time.monotonic() + cap)
        seconds = _time_to_return(contender, primary, winner, cap) if winner and fault == RETURN else None
        lab.ledger.stop()
        if winner and fault != RETURN:
            seconds = lab.ledger.longest_gap(struck)
        # With no successor, a commit is lost only if no replica has it.
        rows = [row for host in ([winner] if winner else replicas) for row in host.sql("SELECT id FROM ledger")]
        return Outcome(seconds, len(lab.ledger.missing_from(rows)), len(lab.ledger.commits))


def _strike(contender, fault, primary, replicas):
    if fault == "switchover":
        contender.switch_over(primary, replicas[0])
        return
    if fault == "black hole":
        primary.cut_from()
    elif fault == HUNG_DISK:
        primary.block_disk("/pg_wal")
    elif fault == CUT:
        primary.cut_from(*replicas)
    elif fault == PAIR:
        replicas[0].cut_from()
    elif fault == RETURN:
        primary.power_off()
    else:
        number, stop = (signal.SIGKILL, primary.kill) if fault == "crash" else (signal.SIGSTOP, primary.hang)
        # The agent goes first, or it would see its server die and act on that.
        if contender.agent:
            primary.signal(contender.agent, number)
        stop()
    contender.react(primary)


def _time_to_return(contender, host, winner, cap):
    # A standby that has diverged also streams for a moment, but never gets a row of the new primary's.
    has_new_row = f"SELECT FROM ledger WHERE id = {contender.lab.ledger.sent_to(winner.name)[-1].id}"
    booted = time.monotonic()
    host.power_on()
    contender.start_at_boot(host)
    while time.monotonic() < booted + cap:
        with contextlib.suppress(psycopg2.Error):
            if host.streams_from(winner) and host.sql(has_new_row):
                return time.monotonic() - booted
        time.sleep(0.2)
    return None


def _next_to_commit(ledger, hosts, deadline):
    """Asks the ledger, so that waiting puts no load on the servers."""
    by_name, seen = {host.name: host for host in hosts}, len(ledger.commits)
    while time.monotonic() < deadline:
        time.sleep(0.1)
        for commit in ledger.commits[seen:]:
            if commit.member in by_name:
                return by_name[commit.member]
    return None
