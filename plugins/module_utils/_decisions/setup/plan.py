"""What setup does with each host of a shard, and the settings and pg_hba lines that a member needs."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Optional

from ..names import listed, marker_name
from ..record import Record, Timeline
from ..shard import Refusal, Shard
from ..versions import unsupported
from .patroni import Patroni, take_over_complaints
from .rename import renamed_members, with_new_names

RESERVED_SETTINGS = frozenset(
    {
        "primary_conninfo",
        "primary_slot_name",
        "synchronous_standby_names",
        "synchronized_standby_slots",
        "wal_receiver_timeout",
        "port",
    }
)
SET_BY_PASSES = (
    "synchronous_standby_names",
    "synchronized_standby_slots",
    "hot_standby_feedback",
    "wal_receiver_create_temp_slot",
    "sync_replication_slots",
    "wal_receiver_timeout",
)
DELAYED = "recovery_min_apply_delay is set, which takes pgha_follower"
RIVAL_SLOT_KEEPER = (
    "pg_failover_slots drops the copies of logical slots; take it out of shared_preload_libraries, and restart"
)
_WAL_KEPT_MB = 1024


@dataclass(frozen=True)
class HostFacts:
    data_dir: str
    version: int
    empty: bool = False
    running: bool = False
    system_id: str = ""
    standby: bool = False
    witness: bool = False
    standby_list: str = ""
    record: Optional[Record] = None
    obstacles: tuple[str, ...] = ()
    guarded: bool = False
    answers_checks: bool = False
    patroni: Optional[Patroni] = None
    stale_password: bool = False
    has_roles: bool = False
    marked: bool = False
    subscriptions: tuple[str, ...] = ()
    old_passwords: tuple[str, ...] = ()  # The variables whose password has been replaced.
    foreign_marker: Optional[str] = None
    timelines: tuple[Timeline, ...] = ()
    second_primary: bool = False  # It is stopped, and last ran as one.


@dataclass(frozen=True)
class SetupPlan:
    primary: str
    initialise: bool
    running: tuple[str, ...]  # The primary first.
    clone: tuple[str, ...]
    record: Optional[Record] = None
    renamed: dict[str, str] = field(default_factory=dict)  # The old name of each, or nothing if the record lacks it.
    primary_is_down: bool = False


def stream_options(dead_after_seconds: float) -> dict[str, str]:
    """These turn a black hole or a frozen peer into a broken stream, at both of its ends."""
    # PostgreSQL's synchronisation of slots logs in this way too, and would get the database's own timeouts.
    unlimited = "-c statement_timeout=0 -c lock_timeout=0 -c idle_session_timeout=0"
    return {
        "keepalives_idle": "1",
        "keepalives_interval": "1",
        "keepalives_count": "3",
        "tcp_user_timeout": standby_timeout(dead_after_seconds),
        "options": f"-c wal_sender_timeout={math.ceil(dead_after_seconds) + 2}s {unlimited}",
    }


def standby_timeout(dead_after_seconds: float) -> str:
    """As wal_receiver_timeout. Subscriptions obey that too, so a primary does not have it."""
    return str(round(dead_after_seconds * 1000))


def newest_on_hosts(facts: Mapping[str, HostFacts]) -> Optional[Record]:
    return max((host.record for host in facts.values() if host.record), key=lambda held: held.order, default=None)


def plan_setup(shard: Shard, facts: Mapping[str, HostFacts], failures: Mapping[str, str]) -> SetupPlan:
    """`failures` has the hosts that could not be examined. Raises Refusal."""
    again = f"Mend that, then run {shard.command('setup')}."
    record = newest_on_hosts(facts)
    renamed = renamed_members(shard, record, {name: host.foreign_marker for name, host in facts.items()})
    record = record and with_new_names(record, renamed)
    complaints = [f"{name} {text}" for name, host in facts.items() if (text := unsupported(host.version))]
    complaints += [
        f"{name}: {obstacle}."
        for name, host in facts.items()
        for obstacle in host.obstacles
        if obstacle != DELAYED or shard.members[name].kind.votes
    ]
    patronis = {name: host.patroni for name, host in facts.items() if host.patroni}
    complaints += take_over_complaints(shard, patronis, unexamined=bool(failures))
    complaints += witness_complaints(shard, record, facts)
    complaints += [router.error for router in shard.routers.values() if router.error]
    misnamed = {name: host.foreign_marker for name, host in facts.items() if host.foreign_marker}
    complaints += [
        f"{name} has the data of {other}. If they have swapped names or addresses, put that back."
        for name, marker in misnamed.items()
        for other in misnamed
        if marker == marker_name(other) and record and other in record.roster
    ]
    if record is None:
        complaints += [f"{name}: {failure}" for name, failure in failures.items()]
        complaints += [
            f"{name} has data in {host.data_dir} and is not running; adoption needs every member up."
            for name, host in facts.items()
            if not (host.empty or host.running)
        ]
    everyone, facts = facts, {name: host for name, host in facts.items() if name not in shard.witnesses}
    if len({host.version // 10000 for host in facts.values()}) > 1:
        versions = ", ".join(f"{name}: {host.version // 10000}" for name, host in facts.items())
        complaints.append(f"The members have different major versions ({versions}); see pgha_bin_dir.")
    if shard.has_sites and record and record.policy is None:
        complaints.append("Sites need a record of format 2. Run setup once without pgha_site.")
    if record and record.remote and not any(member.site for member in shard.members.values()):
        complaints.append(
            "The shard has several sites, and this inventory has no pgha_site. Set it. To make one site of them, so "
            "that commits wait for any member, give all the same."
        )
    replicas = {name: len(shard.neighbours(name)) for name in shard.data_voters}
    if max(replicas.values()) < shard.wanted_acks:
        where = "its largest site" if shard.has_sites else "the shard"
        complaints.append(
            f"Commits would wait for {shard.wanted_acks} replicas, and {where} has {max(replicas.values())}. "
            "Add members, lower pgha_acks, or set pgha_durability: async."
        )
    if complaints:
        raise Refusal(" ".join([*complaints, again]))
    running = {name: host for name, host in facts.items() if host.running}
    empty = [name for name, host in facts.items() if host.empty and not (record and name in record.roster)]
    if record and (record.leaving or not running):
        playbook = "unmanage" if record.leaving else "start"
        raise Refusal(f"The shard is stopped, or partly handed back. Run {shard.command(playbook)} first.")
    if not running:
        able = [member for name, member in shard.data_voters.items() if replicas[name] >= shard.wanted_acks]
        first = max(able, key=lambda member: (member.promotable, member.priority)).name
        return SetupPlan(first, True, (first,), tuple(name for name in empty if name != first))
    if record and record.primary in shard.members and record.primary not in running and not renamed:
        # A failover may need what only setup can put back.
        standbys = tuple(name for name, host in running.items() if host.standby and name not in record.kept_out)
        return SetupPlan(record.primary, False, standbys, (), record, primary_is_down=True)
    there = {name for name, host in everyone.items() if host.running or name in empty}
    if renamed and (away := set(shard.members) - there - set(record.kept_out if record else ())):
        raise Refusal(
            f"{listed(renamed)} has a new name, and to record that takes {listed(away)} too. "
            "Until all are up, keep the old name in the inventory."
        )
    primary = _find_primary(shard, record, running, again)
    if not shard.members[primary].kind.votes:
        raise Refusal(f"{primary} is the primary, and has pgha_follower. Switch over, or unset that. {again}")
    if (old := running[primary].old_passwords) and not shard.request.allow_old_passwords:
        raise Refusal(
            f"{old_passwords_complaint(old)} Then run {shard.command('setup')}. "
            f"To go back on purpose, run {shard.command('setup', f'pgha_allow_old_passwords={shard.name}')}."
        )
    return SetupPlan(
        primary, False, (primary, *(name for name in running if name != primary)), tuple(empty), record, renamed
    )


def witness_complaints(shard: Shard, record: Optional[Record], facts: Mapping[str, HostFacts]) -> Iterator[str]:
    if shard.witnesses and record and record.policy is None:
        yield "A witness needs a record of format 2. Run setup once without it."
    copies = {member.endpoint.address: name for name, member in shard.data_voters.items()}
    for name in sorted(shard.witnesses) if len(copies) > 1 else ():
        if neighbour := copies.get(shard.members[name].endpoint.address):
            yield f"The witness {name} is on the host of {neighbour}, whose loss would then cost two votes. Move it."
    clusters = {host.system_id for host in facts.values() if host.running and not host.witness}
    all_empty = all(name in facts and facts[name].empty for name in shard.data_voters)
    for name, host in facts.items():
        wanted = name in shard.witnesses
        if record and name in record.roster and record.is_witness(name) != wanted:
            yield f"{name} has another pgha_witness than is recorded. To change its kind, retire it and empty it first."
        elif not host.empty and host.witness != wanted:
            found = (
                "holds data, and a witness needs an empty directory" if wanted else "is a witness's: set pgha_witness"
            )
            yield f"{name}: {host.data_dir} {found}."
        elif wanted and host.record and (all_empty or (clusters and host.record.system_id not in clusters)):
            yield f"{name} is the witness of another cluster. If that is gone, stop it and empty {host.data_dir}."
        elif wanted and not (host.empty or host.running) and record and name not in record.roster:
            yield f"{name} is a witness that was retired. To add it again, empty {host.data_dir}."


def old_passwords_complaint(variables: Iterable[str]) -> str:
    names = " and ".join(variables)
    return f"This inventory is behind: the shard has replaced what it has in {names} with a newer password. Update it."


def _find_primary(shard: Shard, record: Optional[Record], running: Mapping[str, HostFacts], again: str) -> str:
    if len({host.system_id for host in running.values()}) > 1:
        clusters = ", ".join(f"{name}: {host.system_id}" for name, host in running.items())
        raise Refusal(
            f"The members hold different clusters ({clusters}), and setup destroys none. Stop those that should "
            f"become replicas and empty their data directories (on Debian, with pg_dropcluster). {again}"
        )
    primaries = [name for name, host in running.items() if not host.standby]
    if record:
        if absent := record.absent_from(shard):
            raise Refusal(f"The shard's record names {listed(absent)}, which this inventory lacks. {again}")
        if record.primary not in primaries:
            raise Refusal(
                f"{record.primary} is the recorded primary, and is not running as one. "
                f"Run {shard.command('failover')} first."
            )
        return record.primary
    if len(primaries) != 1:
        raise Refusal(f"Adoption needs exactly one primary, and found {listed(primaries)}. {again}")
    # One that is marked was set up by this inventory, and has only been reset.
    if shard.durability is None and not (running[primaries[0]].standby_list or running[primaries[0]].marked):
        raise Refusal(
            f"{primaries[0]} commits without waiting for a replica. Say which you want: pgha_durability: sync adds "
            f"a round trip to each commit and loses none in a failover; async keeps it as it is. {again}"
        )
    return primaries[0]


def needed_settings(
    current: Mapping[str, str], members: int, foreign_slots: int, timeout: Optional[str]
) -> dict[str, str]:
    """Only what falls short. `current` is in pg_settings' own units, and `timeout` is a standby's."""
    floors = {
        "max_wal_senders": members + 4,
        "max_replication_slots": members + 2 * foreign_slots,  # A logical one may need a copy beside it.
        "wal_keep_size": _WAL_KEPT_MB,  # A rewind needs the WAL around the fork, which no slot holds.
    }
    needed = {name: str(floor) for name, floor in floors.items() if int(current[name]) < floor}
    exact = {
        **({"wal_receiver_timeout": timeout} if timeout else {}),
        "hot_standby": "on",
        "recovery_target_timeline": "latest",
    }
    needed.update({name: value for name, value in exact.items() if current[name] != value})
    if int(current["wal_retrieve_retry_interval"]) > 1000:
        needed["wal_retrieve_retry_interval"] = "1000"
    if current["wal_level"] == "minimal":
        needed["wal_level"] = "replica"
    if current["data_checksums"] == current["wal_log_hints"] == "off":
        needed["wal_log_hints"] = "on"
    return needed
