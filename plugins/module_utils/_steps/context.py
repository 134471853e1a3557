"""What a step works with: one shard's servers, the clock, and the operator's attention."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import NamedTuple, Optional, TypeVar

from .._decisions.condition import Condition
from .._decisions.failover.consent import is_over, occasion_of
from .._decisions.failover.followers import bystanders
from .._decisions.failover.intent import Intent
from .._decisions.member_state import Contact, MemberState, MemberStates, newest_record
from .._decisions.policy import member_at
from .._decisions.record import Place, Record
from .._decisions.shard import Member, Shard
from .._decisions.verdict import Verdict
from .member import MemberError, Outbid, Server, slack
from .state import ShardRun, Stop
from .timers import Timers

T = TypeVar("T")

_LOOK_SECONDS = 7.0
_NOT_ASKED = MemberState(Contact.SILENT, "it did not answer earlier in this pass")


class Look(NamedTuple):
    record: Optional[Record]
    seen: dict[str, MemberState]
    intent: Intent

    @property
    def alive(self) -> bool:
        return self.intent.finds(Condition.ALIVE)


class Context:
    def __init__(
        self,
        state: ShardRun,
        connect: Callable[[Member], Server],
        say: Callable[[str], None],
        cancelled: Callable[[], bool] = lambda: False,
        check_mode: bool = False,
        alone: bool = True,
    ) -> None:
        self.state = state
        self.servers = {name: connect(member) for name, member in state.shard.members.items()}
        # Whom to take from the record, if the inventory lacks them.
        self.newcomers: Callable[[str], bool] = lambda _name: False
        self._connect = connect
        self.say = say
        self.cancelled = cancelled
        self.check_mode = check_mode
        self.alone = alone  # No other shard waits for this one's step.
        self.timers = Timers()
        self.logins: dict[tuple[str, str], bool] = {}  # Whether the first member could log in to the second.
        self.settled: Optional[Record] = None  # The last record that this run settled.
        self.last_look: Optional[Look] = None
        self.acted_since_look = False
        self._threads: dict[str, ThreadPoolExecutor] = {}
        self._places: dict[str, Place] = {}
        self._governed: tuple[object, Shard] = (None, state.shard)
        self._probes: dict[str, Future[MemberState]] = {}
        self._latest: dict[str, MemberState] = {}

    @property
    def shard(self) -> Shard:
        state = self.state
        inputs = state.shard, state.newest, state.amendment, state.switchover, state.lapsed, state.backup_noted
        if inputs != self._governed[0]:
            self._governed = inputs, state.governed
        return self._governed[1]

    def renew_request(self) -> None:
        """From here on, the request is made for the shard as it is now."""
        newest = self.state.newest
        self.state.occasion, self.state.lapsed = occasion_of(newest) if newest else None, False

    def newest_record(self, seen: MemberStates) -> Optional[Record]:
        """Of those that the members hold, and those that this run has seen before."""
        record, known = newest_record(seen), self.state.newest
        if record is None:
            return None
        if known and known.system_id == record.system_id and known.order > record.order:
            return known
        if any(member.admitted for member in seen.values()):
            self.remember(record)
        return record

    def remember(self, record: Record) -> None:
        state, shard = self.state, self.shard
        state.newest, state.occasion = record, state.occasion or occasion_of(record)
        if not state.lapsed and is_over(state.occasion, record, state.run):
            state.lapsed = True
            forestalled = record.ballot.run != state.run and record.primary != shard.candidate
            if (shard.candidate or shard.request.accept_data_loss) and forestalled:
                self.say("Another run has changed the shard, so this one's candidate and consent count no longer.")

    def welcome(self, record: Record) -> bool:
        """Take in the members that have been added, or placed anew. Returns whether there were any."""
        known, self._places = self._places or record.places, record.places
        new = {
            name: member_at(name, place)
            for name, place in record.places.items()
            if (name not in self.servers or place != known.get(name)) and self.newcomers(name)
        }
        for name, member in new.items():
            if name in self.servers and self._probes.pop(name, None) is None:
                self.servers[name].close()
            self.servers[name] = self._connect(member)
            self._latest.pop(name, None)
            self._threads.pop(name, None)
        if new:
            self.state.shard = replace(self.state.shard, members={**self.state.shard.members, **new})
        return bool(new)

    def part_with(self, names: Collection[str]) -> None:
        self.hang_up()
        staying = {name: each for name, each in self.state.shard.members.items() if name not in names}
        self.state.shard = replace(self.state.shard, members=staying)
        self.servers = {name: self.servers[name] for name in self.shard.members}
        self._probes = {name: probe for name, probe in self._probes.items() if name in self.servers}

    def hang_up(self) -> None:
        for name, server in self.servers.items():
            if name not in self._probes:
                server.close()

    def close(self) -> None:
        for thread in self._threads.values():
            thread.shutdown(wait=False)
        self.hang_up()

    def _submit(self, name: str, operation: Callable[..., T], *arguments: str) -> Future[T]:
        """Each member has one session, and so one thread."""
        if name not in self._threads:
            self._threads[name] = ThreadPoolExecutor(1)
        return self._threads[name].submit(operation, *arguments)

    @property
    def _look_seconds(self) -> float:
        return _LOOK_SECONDS + 3 * slack(self.state.shard.dead_after_seconds)

    def _await(self, probes: list[Future[MemberState]]) -> None:
        wait(probes, self._look_seconds)

    def did(self, change: str) -> None:
        self.state.changes += 1
        self.say(change)

    def look(self) -> dict[str, MemberState]:
        """Ask everyone. A member that missed its deadline is asked on in the background, and not waited for."""
        for name, server in self.servers.items():
            if name not in self._probes:
                self._probes[name] = self._submit(name, server.look)
        slow = {name for name, seen in self._latest.items() if seen.contact in (Contact.SILENT, Contact.HUNG)}
        if self.shard.has_sites and not self._latest:
            self._collect(self._within_reach())
        counting = self._counting()
        self._collect([name for name in counting if name in self._probes and name not in slow])
        # Where a failover may be due, a follower is not waited for.
        answers = [self._latest.get(name, _NOT_ASKED) for name in counting]
        hurried = any(each.ok for each in answers) and not any(each.writable for each in answers)
        patient = self.shard.request.declare_primary or not hurried
        self._collect([name for name in self._probes if patient and name not in (*slow, *counting)])
        return {name: self._latest.get(name, _NOT_ASKED) for name in self.servers}

    def _within_reach(self) -> list[str]:
        """Another site may have taken over, so a run hears it once. It does not wait for one that has gone silent."""
        knocks = {name: self._submit(f"{name}, knock", self.servers[name].knock) for name in self.shard.electorate}
        return [name for name, knock in knocks.items() if knock.result()]

    def _counting(self) -> list[str]:
        shard = self.shard
        records = filter(None, (self.state.newest, newest_record(self._latest))) if shard.has_sites else ()
        record = max(records, key=lambda each: each.order, default=None)
        apart = bystanders(shard, record) if record else ()
        return [name for name in shard.electorate if name not in apart]

    def look_last_at(self, name: str) -> MemberState:
        """So that its answer is later than those of the look."""
        self._probes[name] = self._submit(name, self.servers[name].look)
        self._collect([name])
        return self._latest[name]

    def _collect(self, awaited: list[str]) -> None:
        self._await([self._probes[name] for name in awaited])
        for name, probe in list(self._probes.items()):
            if probe.done():
                self._latest[name] = self._probes.pop(name).result()
            elif name in awaited:
                self._latest[name] = MemberState(Contact.SILENT, f"no answer within {self._look_seconds:g} s")

    def pulse(self, name: str) -> Optional[str]:
        """None if it fails. A member that missed its deadline here is not waited for in the next look."""
        try:
            return self.servers[name].pulse()
        except MemberError as error:
            self._latest[name] = MemberState(error.contact, str(error), on_old_session=True)
            return None

    def look_again(self, names: Optional[Iterable[str]] = None) -> dict[str, MemberState]:
        """Look again, within a pass."""
        state = self.state
        seen, _none = self.each(state.reachable if names is None else names, lambda name: self.servers[name].look())
        state.reachable = tuple(name for name in state.reachable if name not in seen or seen[name].ok)
        return {name: seen.get(name, _NOT_ASKED) for name in self.servers}

    def looked(self) -> Look:
        if self.last_look is None:
            raise Stop(Verdict.UNKNOWN, "It has not been examined.")
        return self.last_look

    def latest_states(self) -> dict[str, MemberState]:
        """Those of the look, if this pass has changed nothing since."""
        return self.last_look.seen if self.last_look and not self.acted_since_look else self.look_again()

    def each(self, names: Iterable[str], operation: Callable[[str], T]) -> tuple[dict[str, T], dict[str, MemberError]]:
        """Run it on the members at once. Being outbid on any one of them ends the pass."""
        state = self.state
        wanted = sorted(names)
        futures = {name: self._submit(name, operation, name) for name in wanted if name in state.reachable}
        errors = {name: MemberError(Contact.SILENT, _NOT_ASKED.error) for name in wanted if name not in futures}
        results = {}
        for name, future in futures.items():
            try:
                results[name] = future.result()
            except MemberError as error:
                errors[name] = error
        late = {name for name, error in errors.items() if error.contact in (Contact.SILENT, Contact.HUNG)}
        state.reachable = tuple(name for name in state.reachable if name not in late)
        for name, failure in errors.items():
            if isinstance(failure, Outbid):
                raise Stop(Verdict.UNFINISHED, f"Another run has taken over ({name}: {failure}).", retry=True)
        return results, errors

    def on(self, name: str, what: str, operation: Callable[[Server], T]) -> T:
        """Run it on one member, without which the pass cannot go on."""
        results, errors = self.each([name], lambda _name: operation(self.servers[name]))
        if errors:
            raise Stop(Verdict.UNFINISHED, f"Could not {what} {name}: {errors[name]}.", retry=True)
        return results[name]

    def now(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def wait_until(self, condition: Callable[[], object], seconds: float) -> bool:
        started = self.now()
        while not condition():
            waited = self.now() - started
            if waited > seconds or self.cancelled():
                return False
            self.sleep(min(0.1, 0.005 + waited / 10))
        return True


def describe(errors: Mapping[str, object]) -> str:
    return "; ".join(f"{name}: {error}" for name, error in sorted(errors.items()))
