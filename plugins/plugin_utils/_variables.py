"""Every variable that an inventory or a run may set."""

from __future__ import annotations

from typing import Any

_NAMES = {"type": "list", "elements": "str", "default": []}
HOOKS = ("before_promote", "after_promote", "fence")
MEMBER_VARIABLES: dict[str, dict[str, Any]] = {
    "shard": {"type": "str", "required": True},
    "address": {"type": "str"},
    "port": {"type": "int", "default": 5432},
    **{
        name: {"type": "str"}
        for name in ("zone", "data_dir", "bin_dir", "config_dir", "state_dir", "os_user", "service")
    },
    "promotable": {"type": "bool", "default": True},
    "follower": {"type": "bool", "default": False},
    "upstream": {"type": "str"},
    "priority": {"type": "int", "default": 100},
    "settings": {"type": "dict", "default": {}},
    "initdb_options": {"type": "raw"},
    "clone_command": {"type": "raw"},
    "replication_tls": {"type": "dict", "default": {}},
}
# Every member of a shard must agree on these.
SHARD_VARIABLES: dict[str, dict[str, Any]] = {
    "durability": {"type": "str", "choices": ["sync", "async"]},
    "acks": {"type": "int", "default": 1},
    "auto_failover": {"type": "bool", "default": True},
    "failover_policy": {"type": "str", "choices": ["proven", "corroborated"], "default": "proven"},
    "grace_seconds": {"type": "float", "default": 30},
    "cooldown_seconds": {"type": "float", "default": 300},
    "idle_slot_mb": {"type": "int"},
    "waive": _NAMES,
    "exclude_slots": _NAMES,
    "require_slots": {"type": "bool", "default": False},
    **{f"{hook}_hook": {"type": "raw"} for hook in HOOKS},
    "hook_seconds": {"type": "float", "default": 30},
    "admin_tls": {"type": "dict", "default": {}},
    "admin_networks": _NAMES,
    "replication_networks": _NAMES,
    "guard": {"type": "bool"},
    "guard_seconds": {"type": "float", "default": 10},
    "write_port": {"type": "int"},
    "read_port": {"type": "int"},
    "read_lag_seconds": {"type": "float", "default": 10},
    "router_tls": {"type": "dict", "default": {}},
    "router_networks": _NAMES,
}
ROUTER_VARIABLES: dict[str, dict[str, Any]] = {
    "router": {"type": "str", "choices": ["haproxy", "pgbouncer"], "required": True},
    "address": {"type": "str"},
    "router_shards": {"type": "list", "elements": "str"},
    "router_listen": {"type": "str", "default": "*"},
    "router_connections": {"type": "int", "default": 2000},
    "router_dir": {"type": "str"},
    "router_user": {"type": "str"},
    "pgbouncer_users": {"type": "raw"},
    "pgbouncer_settings": {"type": "dict", "default": {}},
}
PASSWORDS = ("admin_password", "replication_password")
RUN_VARIABLES = (
    "hosts",
    "control_host",
    "candidate",
    "accept_data_loss",
    "allow_degraded",
    "allow_restart",
    "watch_seconds",
    "timeout_seconds",
    "report_file",
    "metrics_file",
    *(f"bastion_{name}" for name in ("user", "command", "arguments", "dir", "environment", "state")),
    "rebuild_members",
    "rebuild_from",
    "discard_data",
    "switchover_seconds",
    "allow_stall",
    "allow_old_passwords",
    "backup_taken",
    "give_up_slots",
    "release_slots",
    "retire_members",
    "declare_primary",
    "pause_reason",
    "pause_seconds",
    "restart_tasks",
    "restart_older_than",
    "member",
    "plain_user",
)
KNOWN = frozenset(
    f"pgha_{name}" for name in (*MEMBER_VARIABLES, *SHARD_VARIABLES, *ROUTER_VARIABLES, *PASSWORDS, *RUN_VARIABLES)
)
