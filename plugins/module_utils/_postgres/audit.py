"""The settings, rights and sessions of a member that bear on the guarantees."""

from __future__ import annotations

import re

from .._decisions.logical.subscriptions import WAIVER
from .._decisions.member_state import Contact
from .._decisions.names import GUARD_SESSION, REPLICATION_ROLE, ROUTER_ROLE, WATCH_SESSION
from .._decisions.report.health import Audit
from .._decisions.segments import segment_number
from .._decisions.setup.plan import DELAYED
from .._steps.member import MemberError
from . import drift, stored
from .driver import sql
from .session import Session
from .subscriptions import DURABLE_COMMIT, SUBSCRIPTIONS

_SETTINGS = """
SELECT json_object_agg(name, json_build_object('value', reset_val, 'source', source, 'pending', pending_restart))
FROM pg_settings WHERE pending_restart OR name = ANY (%s)
"""
# Our own session overrides synchronous_commit, and reset_val is the value underneath.
_DURABILITY = """
SELECT (SELECT reset_val FROM pg_settings WHERE name = 'synchronous_commit'), current_setting('fsync'), (
  SELECT json_agg(json_build_array(rolname, datname, setting))
  FROM pg_db_role_setting
    LEFT JOIN pg_roles r ON r.oid = setrole LEFT JOIN pg_database d ON d.oid = setdatabase, unnest(setconfig) setting
  WHERE starts_with(setting, 'synchronous_commit=')
)
"""
# Each speaks at least every few seconds, so a session that has long been quiet is left over.
_HELPERS = f"""
SELECT DISTINCT application_name
FROM pg_stat_get_activity(NULL), pg_get_userbyid(usesysid) usename, coalesce(now() - state_change, '0') quiet
WHERE quiet < '10 s' AND (
    usename = '{ROUTER_ROLE}'
    OR (usename = current_user AND starts_with(application_name, '{WATCH_SESSION}'))
    OR (application_name = '{GUARD_SESSION}' AND client_port = -1))
  OR quiet < '20 s' AND usename = '{REPLICATION_ROLE}' AND starts_with(application_name, '{GUARD_SESSION} of ')
"""
# A guard's open session outlasts these rights, and its next one would not.
_ADMITS_GUARDS = f"""
SELECT bool_and(rolcanlogin AND has_database_privilege(r.oid, 'postgres', 'CONNECT')
  AND has_schema_privilege(r.oid, n.oid, 'USAGE') AND has_function_privilege(r.oid, p.oid, 'EXECUTE'))
FROM pg_roles r, pg_namespace n JOIN pg_proc p ON pronamespace = n.oid
WHERE rolname = '{REPLICATION_ROLE}' AND nspname = 'pgha' AND proname IN ('view', 'confirm')
"""
# A claim rewrites postgresql.auto.conf, and a promotion begins a WAL segment.
_ROOM = """
probe=pgsql_tmp.pgha.$$; head -c 131072 /dev/zero >$probe; written=$?; rm -f $probe
[ $written = 0 ] && [ "$(df -Pk pg_wal/ | awk 'NR == 2 {{ print $4 }}')" -ge {kilobytes} ]
"""

# Only the later minor releases have output_plugin_libraries.
_PLUGINS = f"""
SELECT DISTINCT plugin[1], current_setting('output_plugin_libraries', true)
FROM {stored.FILES}, regexp_matches(setting, '"plugin":"([^"]+)"', 'g') plugin WHERE name = '{stored.SLOT_NOTE}'
"""
_OLDEST_SEGMENT = "SELECT min(substr(name, 9)) FROM pg_ls_dir('pg_wal') name WHERE name ~ '^[0-9A-F]{24}$'"
_CAREFUL_LOGIN = r"require_auth=|channel_binding='?require|^$"
_STEERED = ("primary_conninfo", "primary_slot_name", "restore_command", "synchronous_standby_names")


def audit(session: Session) -> Audit:
    settings = session.value(_SETTINGS, [*_STEERED, "recovery_min_apply_delay", "archive_mode", "wal_segment_size"])
    value = {name: entry["value"] for name, entry in settings.items()}
    obstacles = [
        f"{name} is set on its command line" for name in _STEERED if settings[name]["source"] == "command line"
    ]
    if value["recovery_min_apply_delay"] != "0":
        obstacles.append(DELAYED)
    segment_bytes = int(value["wal_segment_size"])
    if not _has_room(session, segment_bytes):
        obstacles.append("its disk is full, or cannot be written")
    standby = session.value("SELECT pg_is_in_recovery()")
    drifted, oldest = drift.read(session), session.value(_OLDEST_SEGMENT) or "0" * 16
    return Audit(
        # A standby only echoes its primary's subscriptions, and late.
        {name: why for name, why in weakened(session).items() if not (standby and name.startswith(WAIVER))},
        tuple(obstacles),
        tuple(name for name, entry in settings.items() if entry["pending"]),
        helpers(session),
        lost=drifted.lost,
        wal_from=segment_number(oldest, segment_bytes) * segment_bytes,
        overridden=tuple(drifted.overridden),
        turns_guards_away=not session.value(_ADMITS_GUARDS),
        tells_password=not re.search(_CAREFUL_LOGIN, value["primary_conninfo"]),
        timeout_ms=drifted.timeout_ms,
        unusable_plugins=_unusable_plugins(session) if standby else {},
        has_rival_slot_keeper="pg_failover_slots" in session.value("SHOW shared_preload_libraries"),
        blind_to_archive=value["archive_mode"] != "off" and not value["restore_command"],
    )


def weakened(session: Session) -> dict[str, str]:
    """By the name that waives each."""
    commit, fsync, overrides = session.rows(_DURABILITY)[0]
    found = {} if commit in DURABLE_COMMIT else {"server": f"synchronous_commit={commit}"}
    if fsync != "on":
        found["fsync"] = "fsync=off"
    for role, database, setting in overrides or ():
        if setting.partition("=")[2].lower() not in DURABLE_COMMIT:
            found[f"role:{role}" if role else f"database:{database}" if database else "server"] = setting
            if database == "postgres" and not role and found.get("server") == setting:
                del found["server"]
    for name, waits in (session.value(SUBSCRIPTIONS) or {}).items():
        if not waits:
            found[WAIVER + name] = "a weak synchronous_commit"
    return found


def helpers(session: Session) -> tuple[str, ...]:
    return tuple(name for (name,) in session.rows(_HELPERS))


def _unusable_plugins(session: Session) -> dict[str, str]:
    """Advancing a copy does not load its plugin, and serving it does."""
    unusable = {}
    for plugin, allowed in session.rows(_PLUGINS):
        try:
            session.rows(sql.SQL("LOAD {}").format(sql.Literal(plugin)))
        except MemberError as error:
            if error.contact is not Contact.DENIED:
                raise
            unusable[plugin] = f"{error}. Install it"
        if allowed is not None and plugin not in re.findall(r'[^\s,"]+', allowed):
            unusable.setdefault(plugin, "output_plugin_libraries lacks it. Add it there")
    return unusable


def _has_room(session: Session, segment_bytes: int) -> bool:
    try:
        session.run_program(_ROOM.format(kilobytes=segment_bytes >> 10))
    except MemberError as error:
        if error.contact is not Contact.DENIED:
            raise
        return False
    return True
