"""Every playbook and variable. The checks, the roles' argument specs and the manual's tables follow from this."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Optional

from ..module_utils._decisions.shard import HEAL_LEVELS, MOST_MEMBERS
from ..module_utils._decisions.verdict import MANAGED, SERVING, Verdict
from ..module_utils._decisions.versions import MAJORS


@dataclass(frozen=True)
class Playbook:
    description: str
    accepts: Optional[frozenset[Verdict]] = None  # The verdicts that it succeeds with. None is any, unless refused.
    needs_hosts: bool = False  # And so the replication password and the controllers' networks.


@dataclass(frozen=True)
class Variable:
    description: str
    type: str = "str"
    default: Any = None
    otherwise: str = ""  # What it defaults to, in words.
    required: bool = False
    choices: tuple[str, ...] = ()
    limits: Optional[tuple[float, float]] = None
    playbooks: str = ""  # Those that a per-run variable is for, if not all.
    names: str = ""  # What a per-run list holds: shards, slots, members, or a member of each shard.

    @property
    def spec(self) -> dict[str, Any]:
        spec = {"type": self.type, "default": self.default, "required": self.required, "choices": list(self.choices)}
        spec["elements"] = "str" if self.type == "list" else None
        return {key: value for key, value in spec.items() if value or (key == "default" and value is not None)}


def _names(description: str, names: str, playbooks: str) -> Variable:
    return Variable(description, "list", [], playbooks=playbooks, names=names)


PLAYBOOKS = {
    "install": Playbook("Install the packages of members and routers"),
    "setup": Playbook("Build, adopt or extend shards", MANAGED, needs_hosts=True),
    "status": Playbook("Say whether each shard could fail over now", frozenset({Verdict.HEALTHY})),
    "failover": Playbook("Fail over dead primaries, and tend the other shards", SERVING),
    "watch": Playbook("Fail over dead primaries as soon as they die", SERVING),
    "rehearse": Playbook("Prove that a failover and the way back would work", frozenset({Verdict.HEALTHY}), True),
    "switchover": Playbook("Change the primary on purpose", MANAGED),
    "rejoin": Playbook("Bring members back by starting or rewinding them", MANAGED, needs_hosts=True),
    "rebuild": Playbook("Bring members back by a fresh clone", MANAGED, needs_hosts=True),
    "heal": Playbook(
        "Bring members back, as far as pgha_heal allows", SERVING | {Verdict.PAUSED, Verdict.STOPPED}, needs_hosts=True
    ),
    "restart": Playbook("Restart shards member by member, with one switchover", MANAGED, needs_hosts=True),
    "pause": Playbook("Stop automatic failover"),
    "resume": Playbook("Let shards fail over again"),
    "stop": Playbook("Shut shards down, so that nothing fails them over"),
    "start": Playbook("Start stopped shards, with their recorded primaries", MANAGED, needs_hosts=True),
    "retire": Playbook("Take members out for good", MANAGED),
    "unmanage": Playbook("Hand shards back as plain streaming replication", needs_hosts=True),
    "bastion": Playbook("Run watch and heal under systemd"),
}

HOOKS = ("before_promote", "after_promote", "fence")
_ENDLESS, _PACKAGED = float("inf"), "Debian's or RHEL's"
_TLS = "libpq's `sslmode`, `sslrootcert` and so on, with paths on the"
_TEMPLATES = Variable("A directory on the controller with [your own templates](setup.md#your-own-templates).")

MEMBER_VARIABLES = {
    "shard": Variable("The member's shard.", required=True),
    "address": Variable(
        "Where this controller reaches PostgreSQL, and after `setup`, its peers.", otherwise="`ansible_host`"
    ),
    "port": Variable("Its port.", "int", 5432, limits=(1, 65535)),
    "zone": Variable("Only replicas outside the primary's zone acknowledge. Set it on all members or on none."),
    "site": Variable("Members outside the primary's [site](sites.md) follow it. Set it on all members or on none."),
    "promotable": Variable("Whether it may be promoted.", "bool", True),
    "priority": Variable("The highest is preferred for promotion.", "int", 100),
    "follower": Variable("Whether it is a [follower](maintenance.md#followers).", "bool", False),
    "witness": Variable("Whether it is a [witness](witnesses.md), which votes and holds no data.", "bool", False),
    "upstream": Variable("The member that a follower streams from.", otherwise="the primary"),
    "health_port": Variable("Where it answers [health checks](health-checks.md).", "int", limits=(1024, 65535)),
    "version": Variable(
        "The major version that [`install`](setup.md#installing-the-packages) takes.",
        "int",
        otherwise="the distribution's",
        limits=(MAJORS[0], MAJORS[-1]),
    ),
    "data_dir": Variable(
        "Its data. Of several clusters, the default is the one with `pgha_port`.", otherwise=_PACKAGED
    ),
    "bin_dir": Variable("The directory that has `pg_ctl`.", otherwise=_PACKAGED),
    "config_dir": Variable("The directory that has `postgresql.conf`.", otherwise=_PACKAGED),
    "state_dir": Variable("Its password file, lock, evidence and logs.", otherwise="the data's path plus `.pgha`"),
    "os_user": Variable("Who runs the server.", otherwise="the data's owner, or `postgres`"),
    "service": Variable("Its systemd unit. With none, or if this is empty, `pg_ctl` is used.", otherwise=_PACKAGED),
    "settings": Variable("Server settings for `setup` to apply. Removing one here does not reset it.", "dict", {}),
    "initdb_options": Variable("Added after `--data-checksums --encoding=UTF8 --locale=C.UTF-8`.", "raw"),
    "clone_command": Variable("What `rebuild` runs instead of `pg_basebackup`.", "raw"),
    "replication_tls": Variable(f"{_TLS} member.", "dict", {}),
    "templates_dir": _TEMPLATES,
}

# They never pass through a validator, whose errors could quote them.
PASSWORDS = {
    "admin_password": Variable("Of the role `pgha_admin`.", required=True),
    "replication_password": Variable("Of the role `pgha_replicator`.", otherwise="required where hosts are built"),
}

SHARD_VARIABLES = {
    "admin_networks": Variable("Where controllers connect from.", "list", [], "required where hosts are built"),
    "replication_networks": Variable("Where peers connect from.", "list", [], "the members' addresses"),
    "hba": Variable("Your own [`pg_hba.conf` lines](setup.md#letting-applications-in), as a list or a text.", "raw"),
    "admin_tls": Variable(f"{_TLS} controller.", "dict", {}),
    "durability": Variable("Whether commits wait for replicas.", otherwise="`sync`", choices=("sync", "async")),
    "acks": Variable("For how many they wait.", "int", 1, limits=(1, MOST_MEMBERS - 1)),
    "min_acks": Variable(
        "How far a pass may lower that by itself. With 0, a primary [goes on alone](witnesses.md#going-on-alone).",
        "int",
        otherwise="`pgha_acks`",
        limits=(0, MOST_MEMBERS - 1),
    ),
    "dead_after_seconds": Variable(
        "The [silence](failover.md#patience) after which a primary is dead.", "float", 3, limits=(1, 120)
    ),
    "stalled_after_seconds": Variable(
        "A primary that [serves nobody](failover.md#a-primary-that-serves-nobody) for so long, is replaced.",
        "float",
        10,
        limits=(4, 86400),
    ),
    "heal": Variable("How far [`heal`](healing.md) goes.", default="start", choices=HEAL_LEVELS),
    "auto_failover": Variable("If false, only a run that names `pgha_candidate` fails over.", "bool", True),
    "failover_policy": Variable(
        "`corroborated` forces every failover that cannot be proved.",
        default="proven",
        choices=("proven", "corroborated"),
    ),
    "grace_seconds": Variable("What a restarting primary gets to come back.", "float", 30, limits=(0, _ENDLESS)),
    "cooldown_seconds": Variable("The least time between automatic failovers.", "float", 300, limits=(0, _ENDLESS)),
    "idle_slot_mb": Variable(
        "The WAL that is kept for a replica that is away.", "int", otherwise="`max_wal_size`", limits=(0, _ENDLESS)
    ),
    "waive": Variable(
        "Weakened settings to accept: `server`, `fsync`, `role:NAME`, `database:NAME`, `subscription:NAME`.", "list", []
    ),
    "exclude_slots": Variable("Shell patterns of logical slots to leave unprotected.", "list", []),
    "require_slots": Variable("Whether to refuse a failover that would lose a logical slot.", "bool", False),
    "before_promote_hook": Variable("A [hook](failover.md#hooks) that can veto a change of primary.", "raw"),
    "after_promote_hook": Variable("A hook for when a new primary has settled.", "raw"),
    "fence_hook": Variable("A hook that switches the old primary off.", "raw"),
    "hook_seconds": Variable("Each hook's deadline.", "float", 30, limits=(0.1, _ENDLESS)),
    "guard": Variable(
        "Whether to run the [guard](protocol.md#the-guard).",
        "bool",
        otherwise="true if `async`, subscribing or in several sites",
    ),
    "guard_seconds": Variable(
        "How long a guard lets its primary go on while too few standbys confirm it. "
        "It is at least 2 more than `pgha_dead_after_seconds`.",
        "float",
        10,
        limits=(5, 600),
    ),
    "write_port": Variable("Where the [routers](routers.md) lead to the primary.", "int", limits=(1024, 65535)),
    "read_port": Variable("Where they lead to the replicas.", "int", limits=(1024, 65535)),
    "read_lag_seconds": Variable("A replica that is further behind gets no reads.", "float", 10, limits=(2, 86400)),
    "router_networks": Variable("Where routers connect from.", "list", [], "the routers' addresses"),
    "router_tls": Variable(f"{_TLS} router, and for health checks on the member.", "dict", {}),
}

ROUTER_VARIABLES = {
    "router": Variable("The program.", required=True, choices=("haproxy", "pgbouncer")),
    "address": Variable("Where the members see it connect from.", otherwise="`ansible_host`"),
    "router_shards": Variable("The shards that it serves.", "list", otherwise="all that have a write port"),
    "router_listen": Variable("The IP address on which it takes clients.", default="*"),
    "vip": Variable("An IPv4 [address that it shares](routers.md#one-address) with the other routers that have it."),
    "router_connections": Variable("How many clients it takes for each shard.", "int", 2000, limits=(1, _ENDLESS)),
    "router_user": Variable("Who runs it.", otherwise="the package's user"),
    "router_dir": Variable("Where its files are.", otherwise="in `/var/lib`, or without root in the user's home"),
    "pgbouncer_users": Variable("Names and passwords. Those set on a shard's members are added.", "raw"),
    "pgbouncer_settings": Variable("Lines for PgBouncer's own section, such as pool sizes and TLS.", "dict", {}),
    "templates_dir": _TEMPLATES,
}

BASTION_VARIABLES = {
    "bastion_user": Variable("Who runs the playbooks.", required=True),
    "bastion_arguments": Variable(
        "Those of `ansible-playbook`, a word each. Anyone on the host can read them.", "list", []
    ),
    "bastion_command": Variable("The program's name or path.", default="ansible-playbook"),
    "bastion_dir": Variable("Where it runs.", "path", otherwise="the user's home"),
    "bastion_environment": Variable("More environment variables. Anyone on the host can read them.", "dict", {}),
    "bastion_state": Variable("`absent` removes the services.", default="started", choices=("started", "absent")),
    "metrics_file": Variable("With this, a service runs `status` every minute, to write it.", "path"),
    "templates_dir": _TEMPLATES,
}

_FORCIBLE = "failover rejoin rebuild retire"
RUN_VARIABLES = {
    "hosts": Variable("The host pattern of the members.", default="pgha"),
    "control_host": Variable(
        "The [host](controllers.md#a-control-host) that runs the SQL steps and the hooks.", default="localhost"
    ),
    "report_file": Variable("A file on the controller for the report, also when the run fails.", "path"),
    "timeout_seconds": Variable(
        "For how long a shard that is not ready is picked up again.", "float", 120, limits=(0, _ENDLESS)
    ),
    "metrics_file": Variable("A file for [metrics](controllers.md#metrics-and-alerts).", "path", playbooks="status"),
    "watch_seconds": Variable(
        "For how long to watch. With 0, until it is stopped.", "float", 3600, limits=(0, _ENDLESS), playbooks="watch"
    ),
    "heal_clones": Variable("How many clones may run at once.", "int", 2, limits=(1, _ENDLESS), playbooks="heal"),
    "switchover_seconds": Variable(
        "The deadline of each stage.", "float", 20, limits=(2, 3600), playbooks="switchover restart"
    ),
    "candidate": _names("The members to promote.", "member", "failover switchover"),
    "declare_primary": _names(
        "The members that are the truth. What they lack is given up.", "member", "failover rebuild start"
    ),
    "accept_data_loss": _names("The shards that may go on without proof that nothing is lost.", "shards", _FORCIBLE),
    "allow_degraded": _names("The shards that may commit with too few replicas.", "shards", f"{_FORCIBLE} switchover"),
    "give_up_slots": _names("The logical slots that a change of primary may lose.", "slots", "failover switchover"),
    "release_slots": _names(
        "The logical slots, unverified or ahead, whose consumers you vouch for.", "slots", "failover"
    ),
    "backup_taken": _names("The shards that have a base backup from after their archive's gap.", "shards", "failover"),
    "take_over": Variable(
        "The tool to [take the shards over](adopting.md#from-patroni) from.", choices=("patroni",), playbooks="setup"
    ),
    "allow_restart": Variable("Whether serving members may be restarted.", "bool", False, playbooks="setup"),
    "allow_stall": _names("The shards whose only acker may be restarted.", "shards", "setup restart"),
    "allow_old_passwords": _names("The shards that may get a password that they had before.", "shards", "setup"),
    "rebuild_members": _names("The members to rebuild even if they are healthy.", "members", "rebuild"),
    "rebuild_from": _names("The replicas to clone from.", "member", "rebuild"),
    "discard_data": _names("The members whose old data is deleted.", "members", "rebuild"),
    "retire_members": Variable("The members to take out.", "list", required=True, playbooks="retire", names="members"),
    "pause_reason": Variable("Why, in up to 200 characters.", required=True, playbooks="pause"),
    "pause_seconds": Variable("After this long the pause ends by itself.", "float", playbooks="pause"),
    "restart_tasks": Variable(
        "The absolute path of a task file, run while `pgha_member` is down.", playbooks="restart"
    ),
    "restart_older_than": Variable(
        "Leave out members with less uptime, in seconds.", "float", 0, limits=(0, _ENDLESS), playbooks="restart"
    ),
    "plain_user": Variable("The replication role that is left.", default="streaming_replica", playbooks="unmanage"),
}

_TABLES = (MEMBER_VARIABLES, PASSWORDS, SHARD_VARIABLES, ROUTER_VARIABLES, BASTION_VARIABLES, RUN_VARIABLES)
KNOWN = frozenset({"pgha_member", *(f"pgha_{name}" for table in _TABLES for name in table)})
