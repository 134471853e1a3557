"""One logical consumer across changes of primary. The decisions are the real ones, and the listener is imitated."""

import random
from dataclasses import replace

from ansible_collections.pgha.shard.plugins.module_utils._decisions.logical.branches import doubting_consumers
from ansible_collections.pgha.shard.plugins.module_utils._decisions.logical.handover import after_settling, carried
from ansible_collections.pgha.shard.plugins.module_utils._decisions.logical.verification import reviewed, to_examine
from ansible_collections.pgha.shard.plugins.module_utils._decisions.member_state import (
    Conduct,
    Heard,
    Leftovers,
    LogicalSlot,
    NotedSlot,
    Position,
    SlotNote,
)
from ansible_collections.pgha.shard.plugins.module_utils._decisions.record import Event, SlotState, Teardown, Timeline

import fixtures

from .guarantees import Violation

_NOTE = SlotNote(Position(1, 0), (NotedSlot("s", "postgres", "pgoutput", False, ready=("a",)),))


class Server:
    """Each entry of its WAL is one position long, and is a change's number, or None."""

    def __init__(self, name, wal, confirmed):
        self.name, self.wal = name, wal
        self.confirmed = self.saved = confirmed
        self.touched = False
        self.branch = None  # Its timelines, if it was promoted by hand.


class Listener:
    def __init__(self, entry, server, late, connected):
        self.fork = self.safe = self.asked = entry.fork
        self.bound, self.conduct = max(entry.fork, entry.asked), Conduct.NONE
        if late and (connected or server.touched):
            self.bound, self.conduct = len(server.wal), Conduct.DOUBT

    def hear(self, asked):
        self.asked = asked
        if not asked:
            self.conduct = Conduct.BLIND
        elif asked <= self.fork:
            self.conduct = Conduct.IN_ORDER
        elif asked > self.safe:
            self.conduct = Conduct.AHEAD if asked > self.bound else Conduct.DOUBT

    def follow(self, server):
        self.bound = len(server.wal)
        if self.conduct is not Conduct.DOUBT:
            self.safe = max(self.safe, server.confirmed)


class Story:
    def __init__(self, seed):
        self.random, self.log = random.Random(seed), []
        self.blind = self.random.random() < 0.4
        self.primary, self.deposed = Server("p0", [None], 1), []
        self.replicated = self.copy = self.position = self.request = 1
        self.source, self.changes, self.serial = None, set(), 0
        self.has_strayed = False  # It has been connected to a deposed primary, or has WAL that was lost.
        self.record, self.listener, self.leftovers = fixtures.record(), None, None

    def run(self):
        """Returns how the slot ends. Raises Violation."""
        events = (self.write, self.replicate, self.connect, self.read, self.confirm, self.disconnect, self.take_a_pass)
        rare = (self.fail_over, self.fence, self.lose_host, self.end_listener, self.promote_by_hand)
        for _turn in range(80):
            if not self._stopped():
                self._do(self.random.choice(rare if self.random.random() < 0.12 else events))
        while self.deposed and not self._stopped():
            self._do(self.fence)
        for event in (self.disconnect, self.write, self.connect, self.read, self.take_a_pass):
            if not self._stopped():
                self._do(event)
        return self._judge()

    def _do(self, event):
        before = self.position, self.source, self.record
        event()
        if self.listener and self.source is self.primary and self.listener.conduct is not Conduct.AHEAD:
            self.listener.follow(self.primary)
        if before != (self.position, self.source, self.record):
            self.log.append(
                f"{event.__name__}: at {self.position} on {self.source and self.source.name}, {self.record.slots}"
            )

    def _stopped(self):
        return any(entry.state is SlotState.AHEAD for entry in self.record.slots)

    def _judge(self):
        own, story = set(self.primary.wal) - {None}, "\n".join(self.log)
        if self._stopped():
            if not (self.has_strayed or self.changes - own):
                raise Violation(f"a consumer that is in order was stopped\n{story}")
            return "ahead"
        if any(not entry.checked for entry in self.record.slots):
            return "unverified"
        if self.changes != own:
            raise Violation(f"served, with {self.changes - own} too many and {own - self.changes} missing\n{story}")
        return "served"

    def write(self):
        self.serial += 1
        self.random.choice([self.primary, *self.deposed]).wal.append(
            self.serial if self.random.random() < 0.6 else None
        )

    def replicate(self):
        self.replicated = len(self.primary.wal)

    def connect(self):
        if self.source is None:
            self.source = self.random.choice([self.primary, *self.deposed])
            self.has_strayed |= self.source is not self.primary
            self.request = 0 if self.blind else self.position
            self.position = max(self.request, self.source.confirmed)
            if self.source is self.primary:
                self.primary.touched = True
                if self.listener and self.listener.conduct is not Conduct.AHEAD:
                    self.listener.hear(self.request)

    def read(self):
        stopped = self.source is self.primary and self.listener and self.listener.conduct is Conduct.AHEAD
        if self.source and not stopped and len(self.source.wal) > self.position:
            self.changes |= set(self.source.wal[self.position :]) - {None}
            self.position = len(self.source.wal)

    def confirm(self):
        if self.source:
            self.source.confirmed = max(self.source.confirmed, self.position)
            self.source.saved = self.random.choice((self.source.saved, self.source.confirmed))

    def disconnect(self):
        self.source = None

    def end_listener(self):
        if self.listener and self.listener.conduct is not Conduct.AHEAD:
            self.listener = None

    def fail_over(self):
        if self.listener and self.listener.conduct is Conduct.AHEAD:
            self.take_a_pass()
            return
        old, fork, record = self.primary, self.replicated, self.record
        self.has_strayed |= self.position > fork or self.source is not None
        slot = LogicalSlot("s", confirmed=self.copy)
        seen = {"p": fixtures.DOWN, "a": fixtures.standby(fork, note=_NOTE, feedback=True, logical=(slot,))}
        entries = carried(fixtures.shard(), record, seen, "a", "a")
        number = len(record.timelines)
        self.primary = Server(f"p{number}", [*old.wal[:fork], None], self.copy)
        self.replicated = fork + 1
        self.deposed.append(old)
        self.record = replace(
            record.with_teardown([Teardown(old.name)]).with_event(Event(0, "failover", "", old.name, "p", "")),
            timelines=(*record.timelines, Timeline(number + 1, fork)),
            slots=after_settling(entries, fixtures.primary(logical=(slot,))),
        )
        self.listener, self.leftovers = Listener(entries[0], self.primary, late=False, connected=False), None

    def promote_by_hand(self):
        """No run knows of it until it is fenced."""
        fork, timelines = self.random.randint(self.copy, self.replicated), self.record.timelines
        fork = max(fork, timelines[-1].began)
        self.serial += 1
        server = Server(f"hand{self.serial}", [*self.primary.wal[:fork], None], self.copy)
        server.branch = (*timelines, Timeline(100 + self.serial, fork))
        self.deposed.append(server)

    def fence(self):
        """And then it is rewound."""
        if server := self._take_a_deposed():
            if server.branch:
                self._put_out(server)
            if fork := to_examine(self.record, self._look()).get(server.name):
                past = server.wal[fork.lsn :]
                confirmed = {"s": server.saved} if server.saved > fork.lsn else {}
                self.leftovers = Leftovers(fork.lsn, bool(past), any(past), confirmed)
            self.take_a_pass()
            self.record = self.record.without_teardown([server.name])

    def _put_out(self, server):
        self.take_a_pass()
        record, seen = (
            self.record.with_teardown([Teardown(server.name)]),
            {"p": self._look(), server.name: fixtures.DOWN},
        )
        self.record = doubting_consumers(fixtures.shard(), record, seen, {server.name: server.branch}, 0, "")
        if self.listener and self.listener.fork != self.record.slots[0].fork:
            self.listener = None

    def lose_host(self):
        """Nothing can tell of a second primary whose host is lost unseen, so that one is always found."""
        if not any(server.branch for server in self.deposed) and (server := self._take_a_deposed()):
            self.record = self.record.without_teardown([server.name])

    def _take_a_deposed(self):
        if not self.deposed:
            return None
        server = self.deposed.pop(self.random.randrange(len(self.deposed)))
        self.source = None if self.source is server else self.source
        return server

    def take_a_pass(self):
        self.record = replace(self.record, slots=reviewed(fixtures.shard(), self.record, self._look()))
        self.copy = max(self.copy, min(self.primary.confirmed, self.replicated))
        if not self.record.slots:
            self.listener = None
        elif not self.listener:
            self.listener = Listener(self.record.slots[0], self.primary, True, connected := self.source is self.primary)
            if connected:
                self.listener.hear(self.request)

    def _look(self):
        listener = self.listener
        return fixtures.primary(
            logical=(LogicalSlot("s", confirmed=self.primary.confirmed, active=self.source is self.primary),),
            listening=("postgres",) if listener else (),
            heard={"s": Heard(listener.fork, listener.conduct, listener.safe, listener.asked)} if listener else {},
            leftovers=self.leftovers,
            lsn=len(self.primary.wal),
            timelines=self.record.timelines,
        )
