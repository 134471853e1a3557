"""The member interface over a simulated server. Before each operation, anything can happen.

The check of a promise and the proof of a freeze are the real ones, on a session that answers for the simulated server.
"""

import functools
import itertools
from types import SimpleNamespace
from unittest.mock import patch

from ansible_collections.pgha.shard.plugins.module_utils._decisions.member_state import (
    Contact,
    MemberState,
    Sender,
    Slot,
)
from ansible_collections.pgha.shard.plugins.module_utils._decisions.names import (
    GUARD_SESSION,
    asking_session,
    standby_name,
)
from ansible_collections.pgha.shard.plugins.module_utils._decisions.promotion_mark import accepts_promotion
from ansible_collections.pgha.shard.plugins.module_utils._decisions.record import Phase
from ansible_collections.pgha.shard.plugins.module_utils._decisions.report.health import Audit
from ansible_collections.pgha.shard.plugins.module_utils._decisions.rules import standby_list
from ansible_collections.pgha.shard.plugins.module_utils._decisions.shard import Endpoint
from ansible_collections.pgha.shard.plugins.module_utils._postgres import freeze, promise, stored
from ansible_collections.pgha.shard.plugins.module_utils._postgres.promise import PromiseLock
from ansible_collections.pgha.shard.plugins.module_utils._steps.context import Context
from ansible_collections.pgha.shard.plugins.module_utils._steps.member import MemberError

from .guarantees import Violation


@functools.cache
def _slots(names):
    return tuple(Slot(name, restart=1) for name in sorted(names))


def _quickly(kind, **fields):
    """Setting a frozen dataclass's fields one by one would be a fifth of the simulation's time."""
    made = object.__new__(kind)
    vars(made).update(_defaults(kind), **fields)
    return made


@functools.cache
def _defaults(kind):
    return vars(kind("") if kind is Sender else kind())


class _Done:
    """In place of a thread's future."""

    def __init__(self, operation, arguments):
        self._error = None
        try:
            self._result = operation(*arguments)
        except MemberError as error:
            self._error = error

    def done(self):
        return True

    def result(self):
        if self._error:
            raise self._error
        return self._result


class SimulatedContext(Context):
    """One run. It also notes what the run has been shown, which is what the guarantees hold it to."""

    def __init__(self, world, controller, state):
        super().__init__(state, lambda member: SimulatedMember(self, member.name), self._say)
        self.first_seen = self.newest_seen = None
        self.saw_commits_by_hand, self.saw_primary_commit = set(), False
        self.hooks_run = set()
        self.world, self.controller = world, controller

    def _submit(self, _name, operation, *arguments):
        return _Done(operation, arguments)

    def _await(self, _futures):
        """They are done."""

    def _say(self, text):
        self.world.note(f"{self.state.run}: {text}")
        if "fault in pgha.shard" in text:
            raise Violation(text)

    def look(self):
        seen = super().look()
        self.saw_commits_by_hand, self.saw_primary_commit = set(), False
        if records := [member.record for member in seen.values() if member.admitted]:
            self.newest_seen = max(filter(None, (self.newest_seen, *records)), key=lambda record: record.order)
            self.first_seen = self.first_seen or self.newest_seen
        return seen

    def now(self):
        return self.world.now

    def sleep(self, seconds):
        self.world.sleep(max(seconds, 0.2))


class _Session:
    def __init__(self, node):
        self._node = node

    def value(self, query, *_values):
        node = self._node
        if query is stored.FILE_SETTINGS:
            return {stored.PROMISE: node.promise and stored.dump_promise(node.promise, 0)}
        return {
            "standby": node.standby,
            "outgrown": [],
            "conninfo_empty": not node.upstream,
            "restore_command": "",
            "receiver": bool(node.source),
            "startup_waits_on": "RecoveryRetrieveRetryInterval",
            "replayed": len(node.wal),
        }

    def rows(self, _query, *_values):
        return []

    def reload(self):
        if not self._node.clinging:
            self._node.source = None


class SimulatedMember:
    """It has no logical slots, and its physical ones are only names."""

    def __init__(self, run, name):
        self._run, self._name = run, name

    @property
    def _world(self):
        return self._run.world

    @property
    def _node(self):
        return self._world.nodes[self._name]

    def _reach(self, operation):
        self._world.before(self._run.controller, operation, self._node)
        if not self._world.linked(self._run.controller, self._node.name):
            self._world.sleep(0.3)
            raise MemberError(Contact.SILENT, "no answer")
        if not self._node.up:
            raise MemberError(Contact.DOWN, "refused")
        return self._node

    def _lock(self):
        return PromiseLock(lambda: _Session(self._node), self._describe)

    def _with_room(self):
        if self._node.hung:
            self._world.sleep(5)
            raise MemberError(Contact.SILENT, "no answer")
        if self._node.full:
            raise MemberError(Contact.DENIED, "No space left on device")
        return self._node

    def _unless_outbid(self, operation, ballot):
        self._reach(operation)
        with self._lock().unless_outbid(ballot):
            return self._with_room()

    def _holding(self, operation, ballot, **options):
        self._reach(operation)
        with self._lock().holding(ballot, **options):
            return self._with_room()

    def _describe(self):
        node, now = self._node, self._world.now
        counted = node.listed()[1] if not node.standby else ()
        senders = tuple(
            _quickly(
                Sender,
                name=standby_name(name),
                slot=standby_name(name),
                flushed=flushed,
                replayed=flushed,
                acknowledges=name in counted,
                address=name,
                silence=now - at,
                encrypted=self._world.nodes[name].encrypted,
            )
            for name, (flushed, at) in node.senders.items()
        )
        return _quickly(
            MemberState,
            system_id="" if node.witness and not node.record else "1",
            witness=node.witness,
            waiting_on_wal=node.hung and node.writable,
            commits_wait=len(node.waiting) > 1,
            standby=node.standby,
            now=now + node.skew,
            jammed=node.jammed,
            uptime=now - node.booted,
            timelines=node.timelines,
            lsn=len(node.wal) - node.switching,
            reserved=0 if node.standby else len(node.wal),
            replayed=len(node.wal),
            promise=node.promise,
            promise_age=now - node.promised_at,
            confirmed_age=now - max(node.confirmed_at, node.booted),
            record=node.record,
            marked=node.marked,
            promoted_by_hand=node.promoted_by_hand,
            admitted_by=node.admitted_by,
            upstream=Endpoint(node.upstream) if node.standby and node.upstream else None,
            wired=bool(node.standby and node.upstream),
            may_bind=True,
            bound_to=Endpoint(node.bound_to) if node.bound_to else None,
            bound_age=now - node.bound_at,
            offers_tls=node.tls,
            message_age=now - node.heard if node.source else None,
            standby_list=node.standby_list,
            reconfigured=node.reconfigured,
            senders=senders,
            slots=_slots(frozenset(node.slots)),
        )

    def look(self):
        try:
            self._reach("look")
        except MemberError as error:
            return MemberState(error.contact, str(error))
        run, node = self._run, self._node
        if node.writable and self._world.guarantees.by_hand.get(node.name):
            run.saw_commits_by_hand.add(node.name)
        elif not node.writable:
            run.saw_commits_by_hand.discard(node.name)
        run.saw_primary_commit |= node.commits and bool(run.newest_seen) and run.newest_seen.primary == node.name
        return self._describe()

    def knock(self):
        return self._world.linked(self._run.controller, self._name)

    def pulse(self):
        node = self._reach("look")
        troubled = (node.hung or len(node.waiting) > 1) and self._world.now
        return repr((node.standby, node.promise, node.record and node.record.order, sorted(node.senders), troubled))

    def weakened(self):
        return {}

    def audit(self):
        return Audit({}, helpers=self.helpers())

    def helpers(self):
        self._reach("look")
        return (GUARD_SESSION, *map(asking_session, self._world.nodes))

    def last_archived_timeline(self, own):
        return own

    def repair(self):
        self._reach("look")
        return ()

    def lease_hooks(self, seconds):
        node, run = self._reach("look"), self._run.state.run
        if node.lease[1] < self._world.now or node.lease[0] == run:
            node.lease = run, self._world.now + seconds
        return node.lease[0] == run

    def release_hooks(self):
        if self._node.lease[0] == self._run.state.run:
            self._node.lease = "", 0

    def wait_for_exit(self, seconds):
        self._world.sleep(seconds)

    def write_wal(self):
        node = self._reach("write_wal")
        if node.standby:
            raise MemberError(Contact.DENIED, "read only")
        if node.hung:
            raise MemberError(Contact.SILENT, "no answer")
        node.wal.append(self._world.serial())
        return len(node.wal)

    def can_log_in(self, peer):
        node = self._reach("look")
        other = self._world.nodes.get(peer.address)  # None at an address that only one controller can reach.
        return bool(other) and other.up and self._world.linked(node.name, other.name)

    def renew(self, ballot):
        self._holding("claim", ballot).promised_at = self._world.now

    def claim(self, ballot, voting=True):
        node = self._unless_outbid("claim", ballot)
        if not (member := self._describe()).admitted and voting:
            raise MemberError(Contact.OK, "it has lost its promise")
        if voting and node.promise != ballot:
            self._world.guarantees.claimed(self._run, node)
        node.promise, node.promised_at = ballot, self._world.now
        return member

    def admit(self, ballot, record, holding, old_marker=None):
        node = self._unless_outbid("admit", ballot)
        if len(node.wal) < holding:
            raise MemberError(Contact.OK, "it has changed since it was checked")
        promise.check_witness_promise(self._describe(), ballot)
        if declaring := record.ballot == ballot:
            self._world.guarantees.proposed(self._run, node, record)
        node.promise, node.promised_at = ballot, self._world.now
        node.record, node.marked, node.admitted_by = record, True, ballot.number
        node.promoted_by_hand &= not accepts_promotion(record, node.name)
        if declaring:
            self._world.guarantees.declared(node)

    def write_record(self, record):
        node = self._holding("settle" if record.phase is Phase.SETTLED else "propose", record.ballot)
        self._world.guarantees.proposed(self._run, node, record)
        if record.guard.seconds and record.phase is Phase.SETTLED:
            node.confirmed_at = self._world.now
        node.record = record
        if accepts_promotion(record, node.name):
            node.promoted_by_hand = False
            self._world.guarantees.settled_on(node)

    def freeze(self, ballot, seconds, gently=False):
        node = self._holding("freeze", ballot)
        node.upstream = None
        with patch.object(freeze, "time", SimpleNamespace(monotonic=itertools.count(0, 0.5).__next__, sleep=float)):
            freeze.prove_frozen(_Session(node), seconds)
        return self._describe()

    def follow(self, ballot, upstream, bind, claimed, use_slot=True):
        self._point(self._holding("follow", ballot, or_unadmitted=not claimed), upstream, bind)

    def lead(self, ballot, upstream, bind):
        node = self._unless_outbid("follow", ballot)
        node.promise, node.promised_at = ballot, self._world.now
        self._point(node, upstream, bind)

    def _point(self, node, upstream, bind):
        if upstream.address not in self._world.nodes:
            raise Violation(f"{node.name} is pointed at an address that only one controller can reach")
        bound_to = upstream.address if bind else None
        if bound_to != node.bound_to and not node.clinging:
            node.source = None
        node.upstream, node.bound_to, node.bound_at = upstream.address, bound_to, self._world.now

    def resume_restore(self, ballot):
        self._holding("follow", ballot)

    def set_standby_list(self, ballot, names):
        self._holding("set_standby_list", ballot).standby_list = names

    def promote(self, ballot, goal, taken, seconds):
        node = self._holding("promote", ballot)
        record = node.record
        named = record and record.ballot == ballot and record.phase is Phase.PROMOTE and record.primary == node.name
        if not named or node.standby_list != standby_list(record.target, node.name) or self._describe().position < goal:
            raise MemberError(Contact.OK, "it is not ready to be promoted")
        if node.standby:
            freeze.confirm_frozen(_Session(node))
            node.promote(taken)
            self._world.guarantees.promoted(node)

    def fence(self, record):
        node = self._reach("fence")
        if node.hung:
            self._world.sleep(3)
            node.stop()
            raise MemberError(Contact.DOWN, "it has ended")
        with self._lock().unless_outbid(record.ballot):
            self._disown(node, record)
        self._world.guarantees.fenced(node, record)
        if not node.standby:
            node.stop()
        node.standby, node.upstream = True, node.upstream if node.full else None

    def _disown(self, node, record):
        if node.full:
            node.marked = False
        else:
            node.promise, node.promised_at, node.record = record.ballot, -100, record

    def order_demotion(self, ballot, go):
        if go:
            self._world.demote(self._holding("demote", ballot))

    def checkpoint(self, seconds):
        self._reach("checkpoint")

    def change_slots(self, changes):
        node = self._reach("change_slots")
        node.slots = node.slots - set(changes.drop) | {*changes.create, *changes.create_empty}

    def close(self):
        """It keeps no connection."""
