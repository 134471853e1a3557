"""A shard, its network, its clients and its clock."""

import heapq
import itertools
import random

from ansible_collections.pgha.shard.plugins.module_utils._decisions.daemons import guard
from ansible_collections.pgha.shard.plugins.module_utils._decisions.daemons.peer_state import PeerState, newest
from ansible_collections.pgha.shard.plugins.module_utils._decisions.policy import places_of, policy_of
from ansible_collections.pgha.shard.plugins.module_utils._decisions.record import Ballot, Phase, Record
from ansible_collections.pgha.shard.plugins.module_utils._decisions.rules import plan_rule, standby_list
from greenlet import getcurrent, greenlet

from .guarantees import Guarantees
from .node import Node

_TICK = 0.5


class World:
    """Tasks are greenlets, so the steps run as they are written, and the seed alone decides who goes next."""

    def __init__(self, shard, seed):
        random.seed(seed)  # For the steps' own jitter.
        self.shard, self.random, self.now, self.log = shard, random.Random(seed), 0.0, []
        self.nodes = {name: Node(name, name in shard.witnesses) for name in shard.members}
        self.cuts, self.calm = set(), False
        self.last_refusal = ""
        self.inventories = {}  # By controller, where it differs from the one that setup recorded.
        self.before = lambda _controller, _operation, _node: None
        self.serial = itertools.count(1).__next__
        self.weakened = {}  # The primaries whose standby list someone has cleared, with their promises at the time.
        self.left_out = set()  # By force, and not yet fenced.
        self.guarantees = Guarantees(self, next(iter(self.nodes.values())))
        self._queue, self._scheduler = [], getcurrent()
        self._set_up()
        self.spawn(self._tick)

    def _set_up(self):
        first, *others = self.shard.electorate
        rule, ballot = plan_rule(self.shard, first, others, self.shard.wanted_acks), Ballot(1, "setup")
        record = Record(
            ballot,
            Phase.SETTLED,
            (rule,),
            "1",
            self.nodes[first].timelines,
            tuple(self.nodes),
            rule.acks,
            guard=self.shard.wanted_guard,
            places=places_of(self.shard),
            policy=policy_of(self.shard),
        )
        for name, node in self.nodes.items():
            if name in (*rule.everyone, *record.remote):
                node.promise, node.record, node.marked = ballot, record, True
                node.standby_list = standby_list(rule, name)
            node.standby = name != first and not node.witness
            node.upstream = first if node.standby else None
        self.flow()

    @property
    def reigning(self):
        return self.guarantees.reigning

    def note(self, text):
        self.log.append(f"{self.now:7.2f} {text}")

    def spawn(self, work):
        task = greenlet(work, self._scheduler)
        heapq.heappush(self._queue, (self.now, self.serial(), task))
        return task

    def sleep(self, seconds):
        heapq.heappush(self._queue, (self.now + seconds, self.serial(), getcurrent()))
        self._scheduler.switch()

    def run(self, task):
        """Until that task ends."""
        try:
            while not task.dead:
                self.now, _serial, next_up = heapq.heappop(self._queue)
                next_up.switch()
        finally:
            for _at, _serial, left in self._queue:
                left.throw()

    def linked(self, one, other):
        return (one, other) not in self.cuts and (other, one) not in self.cuts

    def flow(self):
        """Every writable server commits once, and every stream moves."""
        for node in self.nodes.values():
            if node.writable and not node.hung:
                node.wal.append(self.serial())
                node.waiting.append(len(node.wal))
        for node in self.nodes.values():
            node.receive(self.nodes, self.linked, self.now)
        for node in self.nodes.values():
            for commit in node.acknowledge(self.nodes, self.linked, self.now):
                self.guarantees.acknowledged_by(node, commit)

    def start(self, node):
        """As under systemd, where the guard is asked first."""
        if not (node.up or node.locked):
            self._guard(node, starting=True)
            node.start(self.now)

    def demote(self, node):
        """The host's part in a switchover."""
        promise, synchronous = node.promise, bool(node.standby_list)

        def work():
            self.flow()
            node.stop()
            node.standby, node.upstream = True, None
            self.sleep(0.2)
            node.start(self.now)
            self.sleep(20)
            if synchronous and node.up and node.promise == promise:
                self.note(f"the host of {node.name} makes it the primary again")
                node.standby, node.booted = False, self.now

        if node.writable:
            self.spawn(work)

    def _tick(self):
        while True:
            for node in self.nodes.values():
                self._guard(node)
            self.flow()
            self.sleep(_TICK)

    def _guard(self, node, starting=False):
        """The daemon's loop, around the real decisions."""
        node.kept_record = record = node.record or node.kept_record
        if node.witness or not (record and record.guard.seconds):
            return
        answers = {}
        if record.primary != node.name:
            node.term = None
        else:
            if node.term is None or (record.phase is Phase.PROMOTE and record.ballot != node.term):
                node.term, node.excused = record.ballot, self.now
            for peer in self.nodes.values():
                if peer is not node and peer.up and peer.marked and self.linked(node.name, peer.name):
                    node.peers_skew[peer.name] = peer.skew
                    answers[peer.name] = PeerState(
                        record=peer.record, standby=peer.standby, frozen=not peer.upstream, witness=peer.witness
                    )
                    if guard.confirms(answers[peer.name], node.name) and not (peer.busy or peer.full):
                        node.confirmations[peer.name] = peer.confirmed_at = self.now
        latest, ttl = newest(answers, record), record.guard.seconds
        confirming = [name for name, at in node.confirmations.items() if self.now - at < ttl]
        confirming += [name for name, (_flushed, at) in node.senders.items() if self.now - at < guard.STREAM_SECONDS]
        clock = self.now + max([node.skew, *node.peers_skew.values()])
        lapsed = (starting or self.now - node.excused >= ttl) and not guard.may_stay(record, confirming, clock)
        if not node.standby and (latest.primary != node.name or lapsed):
            self.note(f"{node.name} steps down")
            restart = node.up and latest.primary == node.name
            node.stop()
            node.standby, node.upstream = True, None
            if restart:
                node.start(self.now)
