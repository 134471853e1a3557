"""What a watch says: what is new since its last look, and again and again what leaves the shard unprotected."""

from __future__ import annotations

from ..._decisions.condition import Condition
from ..._decisions.failover.intent import Work, describe_pause
from ..._decisions.failover.upkeep import ABSENCE_CONFIRMATION
from ..._decisions.member_state import MemberStates
from ..._decisions.record import Record
from ..._decisions.report.health import ackers_wanting, counts_as_witness, drift_problems, drifted, readiness
from ..context import Context
from ..setup.repair import put_back

REPEAT_SECONDS = 60.0


class Announcer:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._said: dict[str, tuple[object, float]] = {}
        self._checked: tuple[object, float] = (None, 0)

    def after_look(self) -> None:
        record, seen, intent = self._ctx.looked()
        found, primary = intent.held or intent.condition, record.primary if record else None
        if found is not Condition.SUSPECT:
            line = "" if intent.work is Work.FAIL_OVER else intent.reason  # A failover opens by saying why.
            self._tell("verdict", (found, primary), (Condition.ALIVE, primary), line, repeat=True)
        if record is None or found is not Condition.ALIVE:
            return
        for name in record.replicas:
            streams = bool(seen[record.primary].sender_to(name))
            self._tell(f"stream {name}", streams, True, f"{name} {'streams again' if streams else 'does not stream'}.")
        for name in record.witnesses:
            votes = counts_as_witness(record, seen, name)
            self._tell(f"vote {name}", votes, True, f"The witness {name} {'votes again' if votes else 'has no vote'}.")
        if intent.work is not Work.NONE:
            return
        exposure = self._exposure(record, seen)
        if self._ctx.timers.held("exposed", bool(exposure), self._ctx.now()) > ABSENCE_CONFIRMATION or not exposure:
            kind = exposure.partition(":")[0]
            self._tell("exposure", kind, "", exposure or "It commits, and could fail over.", repeat=True)

    def check_drift(self) -> None:
        """Whenever a member has reloaded or its pg_hba.conf has changed, and otherwise once in a while."""
        ctx = self._ctx
        record, seen, _intent = ctx.looked()
        versions = {name: member.configured for name, member in seen.items() if member.ok}
        if record is None or record.leaving or record.absent_from(ctx.shard):
            return
        if versions == self._checked[0] and ctx.now() - self._checked[1] < REPEAT_SECONDS:
            return
        self._checked = versions, ctx.now()
        names = [name for name in versions if name in record.roster and name not in record.kept_out]
        audits = ctx.each(names, lambda name: ctx.servers[name].audit())[0]
        if not ctx.check_mode and (lacking := drifted(record, audits)):
            put_back(ctx, lacking)
            audits = ctx.each(names, lambda name: ctx.servers[name].audit())[0]
        problems = " ".join(drift_problems(ctx.shard, record, audits))
        self._tell("drift", problems, "", problems or "Every member has what setup gave it again.", repeat=True)

    def _exposure(self, record: Record, seen: MemberStates) -> str:
        shard = self._ctx.shard
        if waiting := ackers_wanting(shard, record, seen, {}):
            return waiting
        if record.paused(self._ctx.state.attempt.finding.now):
            return describe_pause(shard, record)
        ready, reason = readiness(shard, record, seen, {})
        return "" if ready else f"{reason} See {shard.command('status')}."

    def _tell(self, subject: str, state: object, usual: object, line: str, repeat: bool = False) -> None:
        now = self._ctx.now()
        before, at = self._said.setdefault(subject, (usual, now))
        if before != state or (repeat and state != usual and now - at >= REPEAT_SECONDS):
            self._said[subject] = state, now
            if line:
                self._ctx.say(line)
