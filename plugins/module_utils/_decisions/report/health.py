"""Could the shard fail over now, losing nothing? And what else is wrong with it?"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Optional

from ..daemons.guard import commits_alone, unasked_peers
from ..daemons.routing import router_problems
from ..failover.disputes import describe_second_primary, rivals, strays
from ..failover.election import forecast, voters
from ..failover.followers import feeder, is_fed
from ..failover.intent import cooling_down
from ..failover.slots import foreign_slots, wal_allowance
from ..failover.streams import points_at, turned_away_by
from ..failover.upkeep import impersonated
from ..lineage import can_follow, has_own_branch, is_misled
from ..logical.handover import lost_by
from ..logical.subscriptions import WAIVER, with_guard_if
from ..member_state import Contact, MemberState, MemberStates, why_no_vote
from ..names import GUARD_SESSION, checks_session, listed, standby_name
from ..quorum import is_quorum, is_silenced, missing_for_quorum
from ..record import Durability, Phase, Record, Rule
from ..rules import other_zones, standby_list
from ..setup.plan import RIVAL_SLOT_KEEPER, standby_timeout
from ..shard import Refusal, Request, Shard

_GUARD_RECONNECT_SECONDS = 5.0


@dataclass(frozen=True)
class Audit:
    """A member's settings, as far as they bear on the guarantees."""

    weakened: dict[str, str]  # By the name that waives it.
    obstacles: tuple[str, ...] = ()  # To freezing or promoting it.
    pending_restart: tuple[str, ...] = ()
    helpers: tuple[str, ...] = ()  # The application names of its guard, routers and watches.
    helpers_had_time: bool = True  # To connect, since the primary changed.
    lost: tuple[str, ...] = ()  # Of what setup gave it.
    wal_from: int = 0  # The oldest WAL that it can send.
    overridden: tuple[str, ...] = ()  # Settings of setup's that have been given another value.
    turns_guards_away: bool = False
    tells_password: bool = False  # Its WAL receiver would give its password to a server that asks for it in clear.
    timeout_ms: Optional[str] = None  # That setup gave it, for when it is a standby.
    has_rival_slot_keeper: bool = False
    unusable_plugins: dict[str, str] = field(default_factory=dict)  # Of the logical slots, each with its cure.
    blind_to_archive: bool = False  # It archives, and has no restore_command.

    @property
    def blocks_failover(self) -> bool:
        """Nobody could log in to it, or it to nobody."""
        return any("pg_hba" in name or name == "pgha.conninfo" for name in self.lost)


def counts_as_witness(record: Record, seen: MemberStates, name: str) -> bool:
    """A rule with no replica has no witness either, however well that is."""
    return seen[name].admitted and (name in record.target.members or not record.target.members)


def survives(shard: Shard, rule: Rule, lost: set[str]) -> bool:
    """Writes go on, with nothing lost, after these members die together."""
    left = rule.everyone - lost
    copies = left - shard.witnesses
    can_go_on = is_quorum(rule, left) and len(copies) > shard.fewest_acks(rule.acks)
    if rule.primary in left:
        return len(set(rule.ackers) & left) >= rule.acks or can_go_on
    return can_go_on and is_silenced(rule, copies) and any(shard.members[name].promotable for name in copies)


def describe_survival(shard: Shard, rule: Rule, away: set[str]) -> str:
    """On top of the members that are away already."""
    losses = {"the primary": {rule.primary}}
    near = {rule.primary, *shard.neighbours(rule.primary), *shard.witnesses}
    zones = sorted({member.zone for name, member in shard.members.items() if name in near and member.zone is not None})
    for zone in zones:
        losses[f"zone {zone}"] = {name for name, member in shard.members.items() if member.zone == zone}
    if not any(member.zone for member in shard.data_voters.values()) and (
        replicas := sorted(set(rule.members) - shard.witnesses)
    ):
        weakest = min(replicas, key=lambda name: survives(shard, rule, {rule.primary, name, *away}))
        losses["any one replica"] = {min(replicas, key=lambda name: survives(shard, rule, {name, *away}))}
        losses["the primary and a replica together"] = {rule.primary, weakest}
    survived = [label for label, lost in losses.items() if survives(shard, rule, lost | away)]
    fatal = [label for label in losses if label not in survived]
    parts = (("Writes survive the loss of", survived), ("They stop with the loss of", fatal))
    text = " ".join(f"{lead}: {'; '.join(labels)}." for lead, labels in parts if labels)
    return text if survived else text.replace("They", "Writes", 1)


def readiness(shard: Shard, record: Record, seen: MemberStates, audits: Mapping[str, Audit]) -> tuple[bool, str]:
    """Whether the primary could be replaced if it died now, and a sentence that says so."""
    blind = {name: "; ".join(audit.obstacles) for name, audit in audits.items() if audit.obstacles}
    blind.update({name: "its replay waits for a restart" for name in record.replicas if seen[name].outgrown})
    blind[record.primary] = "it is the primary"
    without = {name: MemberState(Contact.DOWN, cause) for name, cause in blind.items()}
    try:
        election = forecast(
            replace(shard, request=Request(), successor=None, require_slots=False), record, {**seen, **without}
        )
    except Refusal:
        election = None
    if election is None or election.forced:
        missing = [name for name in record.target.members if name in without or not seen[name].admitted]
        cause = f"it would need {listed(missing)}" if missing else "it has no standby that may be promoted"
        if not missing and not all(is_silenced(rule, rule.members) for rule in record.rules):
            cause = f"no replica is known yet to have all the commits of {record.primary}"
        if record.target.is_alone:
            cause = f"{record.primary} commits alone"
        if others := rivals(record, seen):
            cause = f"{listed(others)} may have commits that the shard lacks"
        if record.phase is Phase.PROMOTE:
            cause = "the last promotion is not finished"
        return False, f"It could not fail over now: {cause}."
    winner = election.candidates[0]
    if lost := lost_by(shard, record, seen, winner):
        outcome = "would refuse, for want of" if shard.require_slots else f"would go to {winner}, and lose"
        return False, f"A failover now {outcome} the logical slots {listed(lost)}."
    if lacking := [
        name
        for name in drifted(record, audits)
        if name in (*record.replicas, *record.witnesses) and audits[name].blocks_failover
    ]:
        return False, f"It could not fail over now: {listed(lacking)} has lost what setup gave it."
    if commits_alone(record):
        return True, f"It could fail over now, to {winner}, but may lose the latest commits: it is asynchronous."
    if seen[record.primary].standby_list != standby_list(record.target, record.primary):
        return False, "It could not fail over safely now: the primary does not run with the recorded standby list."
    if any(where not in shard.waive for name in set(audits) - set(record.followers) for where in audits[name].weakened):
        return False, f"It could fail over now, to {winner}, but its settings let acknowledged commits be lost."
    replicas = len(set(record.target.members) - shard.witnesses)
    wait = "; writes would then wait for a replica" if replicas <= shard.fewest_acks(record.acks) else ""
    return True, f"It could fail over now, to {winner}, losing nothing{wait}."


def ackers_wanting(shard: Shard, record: Record, seen: MemberStates, audits: Mapping[str, Audit]) -> Optional[str]:
    """Why commits on the running primary wait, if they do."""
    rule, primary = record.target, seen[record.primary]
    connected = [name for name in rule.ackers if primary.sender_to(name)]
    if len(connected) >= rule.acks:
        return None
    standbys = {name for name in record.roster if name != rule.primary and not record.is_witness(name)}
    unrewindable = standbys <= {entry.member for entry in record.teardown if entry.needs_clone}
    cure = f"Bring a replica back: {shard.command('rebuild' if unrewindable else 'rejoin', limit=shard.members)}"
    if drifted(record, audits) or any(seen[name].standby and not seen[name].admitted for name in rule.ackers):
        cure = f"Put back what setup gave the members: {shard.command('setup')}"
    text = (
        f"{rule.primary} is the primary, but its commits wait: they need {rule.acks} of its ackers, and "
        f"{len(connected)} stream. {cure}."
    )
    variables = [f"pgha_allow_degraded={shard.name}"]
    if needed := missing_for_quorum(record.rules, voters(record, seen)):
        variables.append(f"pgha_accept_data_loss={shard.name}")
        text += (
            f" This run cannot prove that {listed(needed)} did not replace {rule.primary}, which is at "
            f"{primary.position}; going on without them means rebuilding them."
        )
    return f"{text} To commit with fewer copies until then: {shard.command('failover', *variables)}."


def problems(shard: Shard, record: Record, seen: MemberStates, audits: Mapping[str, Audit], now: float) -> list[str]:
    """Everything that fails `status` on a shard whose primary runs."""
    found = [
        *drift_problems(shard, record, audits),
        *_member_problems(shard, record, seen, audits),
        *_tls_problems(shard, record, seen),
        *_slot_problems(shard, record, seen),
        *_rule_problems(shard, record, seen),
    ]
    failover = shard.command("failover")
    weakened: dict[tuple[str, str], list[str]] = {}
    for name, audit in audits.items():
        if not record.keeps_record(name):
            continue
        found += [f"{name}: {RIVAL_SLOT_KEEPER}."] * audit.has_rival_slot_keeper
        found += [
            f"{name} could not serve a slot with {plugin}: {why}." for plugin, why in audit.unusable_plugins.items()
        ]
        found += [f"{name} could not be frozen or promoted: {obstacle}. Mend that." for obstacle in audit.obstacles]
        for where, setting in audit.weakened.items():
            weakened.setdefault((where, setting), []).append(name)
    found += [
        f"{setting} ({where}, on {listed(names)}) lets acknowledged commits be lost. "
        f"{f'Run {failover}' if where.startswith(WAIVER) else 'Change it'}, or add '{where}' to pgha_waive."
        for (where, setting), names in weakened.items()
        if where not in shard.waive and (record.acks or where == "fsync")
    ]
    found += _guard_problems(shard, record, seen, audits)
    found += [
        f"{name} answers no health checks on port {shard.health_ports[name]}. Run {shard.command('setup')}."
        for name in record.serving
        if name in shard.health_ports and name in audits and seen[name].uptime > _GUARD_RECONNECT_SECONDS
        if checks_session(name) not in audits[name].helpers
    ]
    if record.primary in audits and audits[record.primary].helpers_had_time:
        found += router_problems(shard, record.primary, audits[record.primary].helpers)
    found += [
        f"The {hook} hook has not succeeded yet; every pass that has it tries again." for hook in record.hooks_due
    ]
    if cooling_down(shard, record, now):
        found.append(
            f"It is cooling down: for {shard.cooldown_seconds:g} s after a failover, or until nobody is in teardown, "
            "it fails over again only with pgha_candidate."
        )
    return found


def drifted(record: Record, audits: Mapping[str, Audit]) -> list[str]:
    return [name for name in record.serving if name in audits and audits[name].lost]


def drift_problems(shard: Shard, record: Record, audits: Mapping[str, Audit]) -> Iterator[str]:
    for name in drifted(record, audits):
        yield f"{name} has lost what setup gave it: {', '.join(audits[name].lost)}. Run {shard.command('setup')}."


def _guard_problems(shard: Shard, record: Record, seen: MemberStates, audits: Mapping[str, Audit]) -> Iterator[str]:
    setup = shard.command("setup")
    subscribes = bool(seen[record.primary].subscriptions and record.guard.seconds)
    if with_guard_if(subscribes, shard).wanted_guard != record.guard:
        yield f"The guards go by other settings than the inventory's. Run {setup}."
    guarded = [name for name in (record.primary, *record.all_replicas) if name in audits and record.guard.seconds]
    # The first release's guards do not say whose they are.
    measurable = record.policy and all(audits[name].helpers_had_time for name in guarded)
    peers = [*guarded, *(name for name in record.witnesses if name in audits)]
    unasked = unasked_peers(guarded, {name: audits[name].helpers for name in peers}) if measurable else {}
    for name in guarded:
        silent = {peer for peer in unasked.get(name, ()) if seen[peer].uptime > _GUARD_RECONNECT_SECONDS}
        silent |= {peer for peer in peers if peer != name and audits[peer].turns_guards_away}
        if GUARD_SESSION not in audits[name].helpers:
            yield f"The guard of {name} does not run, so nothing would stop it as a cut-off primary. Run {setup}."
        elif silent:
            yield f"The guard of {name} cannot ask {listed(silent)} to confirm it; its log says why. Run {setup}."


def _member_problems(shard: Shard, record: Record, seen: MemberStates, audits: Mapping[str, Audit]) -> Iterator[str]:
    primary = seen[record.primary]
    teardown = {entry.member: entry for entry in record.teardown}
    needed, admit = missing_for_quorum(record.rules, voters(record, seen)), f"Run {shard.command('setup')}."
    if needed and (away := [name for name in record.serving if not seen[name].ok]):
        # Without a quorum, setup needs every member.
        admit = f"First bring {listed(away)} back: {shard.command('rejoin', limit=away)}. Then run setup."
    for name, member in seen.items():
        rejoin, rebuild = shard.command("rejoin", limit=[name]), shard.command("rebuild", limit=[name])
        if name not in record.roster:
            yield f"{name} is not part of the shard. Run {shard.command('setup')}, or if it was retired, remove it."
        elif member.writable and name in strays(record, seen) | rivals(record, seen):
            yield describe_second_primary(shard, record, seen, name)
        elif name in teardown:
            unfenced = f" It is not fenced yet: {shard.command('failover')} does that." if member.writable else ""
            branched = member.promoted_by_hand or (member.standby and member.timelines[-1] not in primary.timelines)
            needs_clone = teardown[name].needs_clone or branched
            yield f"{name} is in teardown.{unfenced} Run {rebuild if needs_clone else rejoin}."
        elif member.contact is Contact.DENIED:
            yield f"{name} turns the login away ({member.error}). Run {shard.command('setup')}."
        elif not member.ok:
            yield f"{name} cannot be reached ({member.error}). If it is stopped, run {rejoin}."
        elif member.witness != record.is_witness(name):
            yield f"The server at the address of {name} is {'a' if member.witness else 'no'} witness. Check pgha_port."
        elif member.witness:
            if not member.admitted:
                yield f"{name} does not count: {why_no_vote(member)}. {admit}"
            elif needed and not counts_as_witness(record, seen, name):
                yield f"{name} was dropped while it was away, and to count it again takes {listed(needed)}."
        elif member.system_id != record.system_id:
            yield f"{name} holds another cluster's data. Check its address, or remove that cluster and run {rebuild}."
        elif has_own_branch(name, record, seen):
            yield f"{name} was promoted by hand, and so has left the shard's history. Run {rebuild}."
        elif name != record.primary and not can_follow(member, primary):
            yield f"{name} has left the shard's history. Run {rejoin}."
        elif member.outgrown:
            yield (
                f"{name} has less {listed(member.outgrown)} than its primary, so its replay has paused, and resuming "
                f"it would shut it down. Run {rejoin}, which restarts it with enough."
            )
        elif record.keeps_record(name) and not member.admitted:
            yield f"{name} does not count: {why_no_vote(member)}. {admit}"
        elif name != record.primary and not is_fed(record, seen, name):
            source = feeder(shard, record, seen, name)
            if source in audits and member.lsn < audits[source].wal_from:
                yield f"{name} needs WAL that {source} no longer has. Unless it gets that from an archive: {rebuild}."
            elif is_misled(member, primary):
                yield (
                    f"{name} does not stream, as it waits for timeline {member.aims_at}, which is not the shard's. "
                    f"Run {rejoin}, which restarts it."
                )
            elif member.upstream != shard.members[source].endpoint:
                yield f"{name} does not stream from {source}, and points elsewhere. Run {shard.command('failover')}."
            elif member.bound_to and not points_at(shard, seen, name, source):
                yield f"{name} does not stream from {source}, and insists on TLS. Run {shard.command('failover')}."
            else:
                yield (
                    f"{name} does not stream from {source}; its server log says why. Check the network between them. "
                    f"For a wrong password or slot run {shard.command('setup')}. If the log has a record that it "
                    f"cannot replay, again and again: {rebuild}."
                )
        elif member.replay_paused:
            yield f"{name} has its replay paused. Run SELECT pg_wal_replay_resume() on it."
        elif name in audits and audits[name].timeout_ms not in (None, standby_timeout(record.dead_after_seconds)):
            yield f"{name} has another pgha_dead_after_seconds than is recorded. Run {shard.command('setup')}."


def _tls_problems(shard: Shard, record: Record, seen: MemberStates) -> Iterator[str]:
    for name in (record.primary, *record.all_replicas):
        if shard.members[name].promotable and (shut_out := turned_away_by(seen, name, record.all_replicas)):
            yield (
                f"{name} has ssl = off, and {listed(shut_out)} would not stream from it without TLS. Turn ssl on "
                f"there, or take the sslmode out of pgha_replication_tls and run {shard.command('setup')}."
            )


def _slot_problems(shard: Shard, record: Record, seen: MemberStates) -> Iterator[str]:
    untended = {standby_name(peer) for peer in record.roster if not seen[peer].delaying}
    for name, member in seen.items():
        for slot in member.slots:
            held = member.lsn - (slot.restart or member.lsn)
            if slot.active or held <= 2 * wal_allowance(shard, member):
                continue
            holds = f"{name} holds {held >> 20} MB of WAL in slot {slot.name}"
            if slot.name in untended:
                yield f"{holds}, as no pass has tended it. Run {shard.command('failover')}, and schedule it or watch."
            elif slot.name in foreign_slots(record, member):
                yield f"{holds}, which is not the collection's, and which nobody reads. Drop it, or start its reader."


def _rule_problems(shard: Shard, record: Record, seen: MemberStates) -> Iterator[str]:
    rule, primary = record.target, seen[record.primary]
    expected = standby_list(rule, rule.primary)
    if primary.standby_list != expected:
        yield (
            f"{rule.primary} has synchronous_standby_names = '{primary.standby_list}', not the recorded "
            f"'{expected}'. Run {shard.command('failover')} to put it back."
        )
    genuine = [primary.sender_to(name) for name in set(rule.ackers) - impersonated(shard, record, seen)]
    if strangers := {sender.name for sender in primary.senders if sender.acknowledges and sender not in genuine}:
        yield (
            f"{rule.primary} takes acknowledgements from a client that is not a recorded acker ({listed(strangers)}). "
            "Find it in pg_stat_replication and stop it."
        )
    for name in sorted(impersonated(shard, record, seen)):
        yield f"Something streams from {rule.primary} as {name}, and is not {name}: perhaps a restored copy. Stop it."
    if rule.durability is Durability.DEGRADED:
        waits = f"commits wait for {rule.acks} replicas, not {record.acks}"
        yield f"It is degraded: {f'{rule.primary} commits alone' if rule.is_alone else waits}, until a replica is back."
    elif rule.acks and len(other_zones(shard, rule.primary, rule.ackers)) < len(rule.ackers):
        yield (
            f"Too few replicas stream outside zone {shard.members[rule.primary].zone}, so replicas in the "
            "primary's own zone acknowledge. Bring back or add one in another zone."
        )
    if shard.wanted_acks != record.acks:
        yield (
            f"The inventory asks for {shard.wanted_acks} acknowledgements, and the shard runs with {record.acks}. "
            f"Run {shard.command('setup')} to change it."
        )
