"""What a run says about a shard: the shape of pgha_report_file."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Optional

from ..archive.backlog import archive_problems
from ..condition import Condition
from ..daemons.guard import needs_fencing_first
from ..daemons.routing import libpq_string
from ..failover.intent import Intent, Work, describe_pause
from ..failover.sites import lag_seconds
from ..failover.slots import foreign_slots
from ..lineage import on_history
from ..logical.health import SlotReport, misnamed, slot_problems, slot_reports
from ..logical.subscriptions import waived_subscriptions
from ..member_state import MemberStates, format_lsn
from ..names import WATCH_SESSION, listed
from ..record import Event, Record
from ..shard import Shard
from ..verdict import Verdict
from .health import Audit, ackers_wanting, counts_as_witness, describe_survival, problems, readiness


@dataclass(frozen=True)
class MemberReport:
    role: str
    state: str
    zone: Optional[str] = None
    acker: bool = False
    timeline: Optional[int] = None
    lsn: Optional[str] = None
    lag_bytes: Optional[int] = None
    upstream: Optional[str] = None
    site: Optional[str] = None


@dataclass(frozen=True)
class Report:
    verdict: Verdict
    reason: str
    primary: Optional[str] = None
    members: dict[str, MemberReport] = field(default_factory=dict)
    can_fail_over: bool = False
    problems: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    history: tuple[Event, ...] = ()
    slots: dict[str, SlotReport] = field(default_factory=dict)
    watchers: Optional[int] = None  # Known only while the primary runs.
    about: tuple[str, ...] = ()  # The notes that every shard has.
    site_lag_seconds: dict[str, Optional[float]] = field(default_factory=dict)  # Of those that follow.


def build_report(
    shard: Shard, record: Optional[Record], seen: MemberStates, intent: Intent, audits: Mapping[str, Audit], now: float
) -> Report:
    verdict, reason = intent.verdict, intent.reason
    members = {
        name: replace(member_report(shard, record, seen, name), site=member.site)
        for name, member in shard.members.items()
    }
    if record is None:
        return Report(verdict, reason, members=members)
    if intent.work is Work.FAIL_OVER:
        reason += f" It can fail over now: {shard.command('failover')}."
    if not intent.finds(Condition.ALIVE):
        return Report(verdict, reason, record.primary, members, intent.work is Work.FAIL_OVER, history=record.history)
    slots = slot_reports(shard, record, seen)
    found = [*problems(shard, record, seen, audits, now), *slot_problems(shard, record, seen, slots)]
    found += archive_problems(shard, record, seen)
    if intent.work is Work.TEND:
        found.append(f"A pass is due, to {'; '.join(intent.chores)}. Run {shard.command('failover')}.")
    ready, reason = readiness(shard, record, seen, audits)
    if record.paused(now):
        ready, reason = False, describe_pause(shard, record)
    verdict = Verdict.HEALTHY if ready and not found else Verdict.AT_RISK
    if waiting := ackers_wanting(shard, record, seen, audits):
        verdict, reason = Verdict.NO_ACKERS, waiting
    notes = []
    if shard.request.candidate not in (None, record.primary) and shard.request.may_fail_over:
        switch = shard.command("switchover", f"pgha_candidate={shard.request.candidate}")
        notes.append(f"{record.primary} is well, so a failover does not replace it; {switch} does.")
    if not shard.auto_failover:
        notes.append("It fails over only when a run names pgha_candidate.")
    elif needs_fencing_first(record, now):
        notes.append("Its guard would not step down, so it fails over only with pgha_candidate, or a fence hook.")
    if record.witnesses and len(shard.neighbours(record.primary)) == shard.fewest_acks(record.acks):
        notes.append(f"Its witness restores no writes unless pgha_min_acks is below {record.acks}.")
    if record.policy is None:
        notes.append(
            f"Its record is of format 1, so each controller goes by its own variables: {shard.command('setup')}."
        )
    if foreign := foreign_slots(record, seen[record.primary]):
        notes.append(
            f"The physical slots {listed(foreign)} are someone else's, and stay behind if the primary changes."
        )
    if slots and (unknown := set(shard.request.release_slots) - set(slots)):
        notes.append(f"pgha_release_slots names {listed(unknown)}, and this shard has no such slot.")
    if late := [name for name in record.all_replicas if misnamed(slots, seen[name])]:
        notes.append(
            f"The copies of logical slots on {listed(late)} would get their names only after a promotion, which some "
            f"consumers take amiss: {shard.command('setup', 'pgha_allow_restart=true')}."
        )
    if set(seen[record.primary].subscriptions) - waived_subscriptions(shard) and not record.guard.seconds:
        cure = "The inventory has pgha_guard: false" if shard.guard is False else f"Run {shard.command('setup')}"
        notes.append(
            f"It subscribes and has no guard, so a primary that restarts while cut off could lose rows. {cure}."
        )
    if blind := [name for name in record.replicas if name in audits and audits[name].blind_to_archive]:
        notes.append(f"Without a restore_command, {listed(blind)} cannot see which timelines the archive has.")
    if careless := [name for name, audit in audits.items() if audit.tells_password and name != record.primary]:
        notes.append(
            f"A stranger at an upstream's address could get the replication password from {listed(careless)}. "
            "With libpq 15, only TLS with channel binding prevents that; see docs/security.md."
        )
    notes += [
        f"{name} needs a restart for {', '.join(audit.pending_restart)}: "
        f"{shard.command('setup', 'pgha_allow_restart=true')}."
        for name, audit in audits.items()
        if audit.pending_restart
    ]
    notes += [
        f"{name} has another {', '.join(audit.overridden)} than setup gave it."
        for name, audit in audits.items()
        if audit.overridden
    ]
    watchers = len({name for audit in audits.values() for name in audit.helpers if name.startswith(WATCH_SESSION)})
    away = {name for name in record.target.members if not seen[name].admitted or seen[name].outgrown}
    away |= {
        name for name, audit in audits.items() if name != record.primary and (audit.obstacles or audit.blocks_failover)
    }
    about = describe_survival(shard, record.target, away), _how_to_connect(shard)
    return Report(
        verdict,
        reason,
        record.primary,
        members,
        ready,
        tuple(found),
        tuple(notes),
        record.history,
        slots,
        watchers,
        about,
        {
            site: lag_seconds(record, seen, site)
            for site in sorted(set(filter(None, map(record.site_of, record.remote))))
        },
    )


def with_problems(report: Report, problems: Iterable[str]) -> Report:
    all_of_them = (*report.problems, *problems)
    verdict = Verdict.AT_RISK if all_of_them and report.verdict is Verdict.HEALTHY else report.verdict
    return replace(report, verdict=verdict, problems=all_of_them)


def _how_to_connect(shard: Shard) -> str:
    if not shard.routers:
        return f"Clients find the primary with: {libpq_string(shard)}"
    routers = listed(f"{name} ({router.kind})" for name, router in shard.routers.items())
    reads = f", and read on port {shard.read_port}" if shard.read_port else ""
    vips = {router.vip for router in shard.routers.values() if router.vip}
    return f"Clients write on port {shard.write_port}{reads}, of {f'{listed(vips)}, or of ' * bool(vips)}{routers}."


def member_report(shard: Shard, record: Optional[Record], seen: MemberStates, name: str) -> MemberReport:
    member, zone = seen[name], shard.members[name].zone
    role = "unknown"
    if record and name in record.roster:
        torn_down = any(entry.member == name for entry in record.teardown)
        role = "primary" if name == record.primary else "teardown" if torn_down else "replica"
        role = "follower" if name in record.followers else "witness" if name in record.witnesses else role
        role = "remote" if name in record.remote else role
    acker = bool(record and record.target.acks and name in record.target.ackers)
    if not member.ok:
        return MemberReport(role, member.contact.value, zone, acker)
    if member.witness:
        return MemberReport(role, "voting" if record and counts_as_witness(record, seen, name) else "no vote", zone)
    names = {peer.endpoint: peer.name for peer in shard.members.values()}
    upstream = names.get(member.upstream, member.upstream.address) if member.standby and member.upstream else None
    state = "streaming" if member.message_age is not None else "not streaming" if upstream else "frozen"
    state = "delaying" if member.delaying and member.message_age is None else state
    lag = None
    if member.writable:
        state = "writable"
    elif record and not on_history(name, record, seen):
        state = "diverged"
    elif record and record.primary in seen and seen[record.primary].writable:
        lag = max(0, seen[record.primary].lsn - member.replayed)
    return MemberReport(role, state, zone, acker, member.position.timeline, format_lsn(member.lsn), lag, upstream)
