"""The member interface over a simulated server. Before each operation, anything can happen."""

from concurrent.futures import Future

from ansible_collections.pgha.shard.plugins.module_utils._decisions.health import Audit
from ansible_collections.pgha.shard.plugins.module_utils._decisions.names import GUARD_SESSION, standby_name
from ansible_collections.pgha.shard.plugins.module_utils._decisions.record import Phase, Timeline
from ansible_collections.pgha.shard.plugins.module_utils._decisions.rules import standby_list
from ansible_collections.pgha.shard.plugins.module_utils._decisions.shard import Endpoint
from ansible_collections.pgha.shard.plugins.module_utils._decisions.sighting import Contact, Sender, Sighting, Slot
from ansible_collections.pgha.shard.plugins.module_utils._steps.context import Context
from ansible_collections.pgha.shard.plugins.module_utils._steps.member import MemberError, Outbid


class SimulatedContext(Context):
    def __init__(self, world, controller, state):
        super().__init__(state, lambda member: SimulatedMember(world, controller, member.name), self._say)
        self._world, self._controller = world, controller

    def _submit(self, _name, operation, *arguments):
        future = Future()
        try:
            future.set_result(operation(*arguments))
        except MemberError as error:
            future.set_exception(error)
        return future

    def _say(self, text):
        self._world.note(f"{self.state.run}: {text}")

    def now(self):
        return self._world.now

    wall_clock = now

    def sleep(self, seconds):
        self._world.sleep(max(seconds, 0.2))


class SimulatedMember:
    """It has no logical slots, and its physical ones are only names."""

    def __init__(self, world, controller, name):
        self._world, self._controller, self._node = world, controller, world.nodes[name]

    def _reach(self, operation):
        self._world.before(self._controller, operation, self._node)
        if not self._world.linked(self._controller, self._node.name):
            self._world.sleep(0.3)
            raise MemberError(Contact.SILENT, "no answer")
        if not self._node.up:
            raise MemberError(Contact.DOWN, "refused")
        return self._node

    def _unless_outbid(self, operation, ballot):
        node = self._reach(operation)
        if node.promise and node.promise > ballot:
            raise Outbid(Contact.OK, f"it has promised run {node.promise.run}")
        return node

    def _holding(self, operation, ballot):
        node = self._unless_outbid(operation, ballot)
        if node.promise != ballot and node.marked:
            raise MemberError(Contact.OK, "it is not claimed by this run")
        return node

    def _describe(self):
        node, now = self._node, self._world.now
        counted = node.listed()[1] if not node.standby else ()
        senders = tuple(
            Sender(standby_name(name), standby_name(name), True, flushed, flushed, name in counted, name)
            for name, (flushed, _at) in node.senders.items()
        )
        return Sighting(
            system_id="1",
            standby=node.standby,
            uptime=now - node.booted,
            timelines=node.timelines,
            lsn=len(node.wal),
            replayed=len(node.wal),
            promise=node.promise,
            promise_age=now - node.promised_at,
            confirmed_age=now - max(node.confirmed_at, node.booted),
            record=node.record,
            marked=node.marked,
            enrolled_by=node.enrolled_by,
            upstream=Endpoint(node.upstream) if node.standby and node.upstream else None,
            wired=bool(node.standby and node.upstream),
            message_age=now - node.heard if node.source else None,
            standby_list=node.standby_list,
            senders=senders,
            slots=tuple(Slot(name, restart=len(node.wal)) for name in sorted(node.slots)),
        )

    def sight(self):
        try:
            self._reach("sight")
        except MemberError as error:
            return Sighting(error.contact, str(error))
        return self._describe()

    def audit(self):
        return Audit({}, helpers=self.helpers())

    def helpers(self):
        self._reach("sight")
        return (GUARD_SESSION,)

    def wait_for_exit(self, seconds):
        self._world.sleep(seconds)

    def write_wal(self):
        node = self._reach("write_wal")
        if node.standby:
            raise MemberError(Contact.DENIED, "read only")
        node.wal.append(self._world.serial())
        return len(node.wal)

    def claim(self, ballot):
        node = self._unless_outbid("claim", ballot)
        if not (sighting := self._describe()).enrolled:
            raise MemberError(Contact.OK, "it has lost its promise")
        node.promise, node.promised_at = ballot, self._world.now
        return sighting

    def enrol(self, ballot, record, holding):
        node = self._unless_outbid("enrol", ballot)
        if len(node.wal) < holding:
            raise MemberError(Contact.OK, "it has changed since it was checked")
        node.promise, node.promised_at = ballot, self._world.now
        node.record, node.marked, node.enrolled_by = record, True, ballot.number

    def write_record(self, record):
        node = self._holding("settle" if record.phase is Phase.SETTLED else "propose", record.ballot)
        if record.guard.seconds and record.phase is Phase.SETTLED:
            node.confirmed_at = self._world.now
        node.record = record

    def freeze(self, ballot, seconds):
        node = self._holding("freeze", ballot)
        node.upstream = None
        if not node.standby or (node.clinging and node.source):
            raise MemberError(Contact.OK, "it runs as a primary, or its receiver has not stopped")
        node.source = None
        return self._describe()

    def follow(self, ballot, upstream, use_slot=True):
        self._holding("follow", ballot).upstream = upstream.address

    def resume_restore(self, ballot):
        self._holding("follow", ballot)

    def set_standby_list(self, ballot, names):
        self._holding("set_standby_list", ballot).standby_list = names

    def promote(self, ballot, goal, taken, seconds):
        node = self._holding("promote", ballot)
        record = node.record
        named = record.ballot == ballot and record.phase is Phase.PROMOTE and record.primary == node.name
        if not named or node.standby_list != standby_list(record.target, node.name) or self._describe().position < goal:
            raise MemberError(Contact.OK, "it is not ready to be promoted")
        if node.standby and (node.upstream or node.source):
            raise MemberError(Contact.OK, "it is not frozen")
        if node.standby:
            number = max(taken, node.timelines[-1].number) + 1
            node.standby, node.timelines = False, (*node.timelines, Timeline(number, len(node.wal)))
            self._world.promoted(node)

    def fence(self, ballot):
        node = self._unless_outbid("fence", ballot)
        if not node.standby:
            node.stop()
        node.standby, node.upstream = True, None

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
