"""A PostgreSQL server, as far as the protocol can tell: WAL, timelines, a stream, and commits that wait."""

import functools
import math
import re

from ansible_collections.pgha.shard.plugins.module_utils._decisions.names import standby_name
from ansible_collections.pgha.shard.plugins.module_utils._decisions.record import Timeline
from ansible_collections.pgha.shard.plugins.module_utils._decisions.rules import UNMEETABLE_LIST

RECEIVER_TIMEOUT, SENDER_TIMEOUT = 3, 5


@functools.cache
def _parsed(standby_list):
    found = re.match(r"ANY (\d+)", standby_list)
    return int(found[1]) if found else 0, re.findall('"(.*?)"', standby_list)


class Node:
    def __init__(self, name, witness=False):
        self.name, self.witness = name, witness
        self.hung = False  # Its disk: it answers, and can write nothing.
        self.up, self.standby, self.booted = True, True, -100
        self.wal, self.timelines = [0], (Timeline(1, 0),)  # Each entry of the WAL is unique, and is one position long.
        self.upstream, self.standby_list = None, UNMEETABLE_LIST
        self.promise = self.record = None
        self.promised_at = self.confirmed_at = -100
        self.slots = set()
        self.marked, self.admitted_by = False, 0
        self.promoted_by_hand = False  # The mark of that, which is kept with the marker slot.
        self.source, self.heard = None, 0  # Its receiver, which can outlast its upstream setting.
        self.senders = {}  # By standby: what it has flushed, and when it said so.
        self.waiting = []  # The positions of commits.
        self.lagging = self.clinging = False  # Its receiver gets no WAL; it does not stop when told to.
        self.half_built = self.locked = False
        self.host_ballot = None
        self.lease = "", 0  # The run that runs the hooks, and until when.
        self.skew = 0  # Of its clock.
        self.full = False  # Its disk has room for WAL, and for no new file.
        self.reconfigured = False
        self.busy = False  # It turns guards away.
        self.jammed = False
        self.switching = False  # It pads a WAL segment, and reports less as flushed than its standbys have replayed.
        self.tls = self.encrypted = False  # Whether it can use TLS, at either end, and whether its stream does.
        self.bound_to, self.bound_at = None, -100
        self.peers_skew, self.kept_record = {}, None
        self.confirmations, self.excused, self.term = {}, -math.inf, None  # Its guard's.

    @property
    def writable(self):
        return self.up and not (self.standby or self.witness)

    def stop(self):
        self.up, self.source, self.senders, self.waiting = False, None, {}, []

    def wipe(self):
        self.promise, self.record, self.marked, self.admitted_by = None, None, False, 0
        self.promoted_by_hand = False

    def start(self, now):
        if not (self.up or self.half_built):
            self.up, self.booted = True, now

    def receive(self, nodes, linked, now):
        if not self.clinging and self.source != self.upstream:
            self.source = None
        name = self.source or self.upstream
        self.jammed = False
        if not (self.up and self.standby and name):
            return
        source = nodes[name]
        if not linked(self.name, name):
            self.source = self.source if now - self.heard < RECEIVER_TIMEOUT else None
        elif (
            source.up
            and (self.source or (source.tls and self.tls) or self.bound_to != name)
            and self.timelines[-1] in source.timelines
            and source.wal[len(self.wal) - 1 :][:1] == self.wal[-1:]
        ):
            self.encrypted = self.encrypted if self.source else source.tls and self.tls
            self.source, self.heard = name, now
            if not self.lagging:
                self.wal += source.wal[len(self.wal) :]
                self.timelines = source.timelines
            source.senders[self.name] = (len(self.wal), now)
        else:
            self.source = None
            source.senders.pop(self.name, None)
            self.jammed = source.writable and source.timelines == self.timelines and len(source.wal) > len(self.wal)

    def promote(self, taken):
        number = max(taken, self.timelines[-1].number) + 1
        self.standby, self.source, self.reconfigured = False, None, False
        self.timelines = (*self.timelines, Timeline(number, len(self.wal)))

    def promote_by_hand(self):
        self.promote(0)
        self.promoted_by_hand = self.marked

    def restart_as_standby(self, now):
        self.stop()
        self.standby = True
        self.start(now)

    @property
    def commits(self):
        count, names = self.listed()
        return self.writable and not self.hung and len(names) >= count

    def listed(self):
        """How many standbys a commit waits for, and which count."""
        count, entries = _parsed(self.standby_list)
        return count, [name for name in self.senders if standby_name(name) in entries]

    def acknowledge(self, nodes, linked, now):
        """Returns the commits that have waited enough."""
        for name, (_flushed, at) in list(self.senders.items()):
            if now - at > SENDER_TIMEOUT or (linked(self.name, name) and nodes[name].source != self.name):
                del self.senders[name]
        if not self.waiting:
            return []
        count, names = self.listed()
        done = [end for end in self.waiting if sum(self.senders[name][0] >= end for name in names) >= count]
        self.waiting = self.waiting[len(done) :]
        return [self.wal[end - 1] for end in done]
