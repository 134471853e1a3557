"""Handing a member back as plain PostgreSQL, in three stages, each of which can be run again."""

from __future__ import annotations

import json
import re
import time
from pathlib import Path
from typing import Optional

from ..._decisions.maintenance.lifecycle import can_be_met
from ..._decisions.names import ADMIN_ROLE, REPLICATION_ROLE, ROUTER_ROLE
from ..._decisions.promotion_mark import END_COMMAND, without_the_mark
from ..._decisions.setup.hba import with_only_users_lines, without_hba_block
from ..._decisions.setup.plan import old_passwords_complaint, stream_options
from ..._decisions.shard import Refusal
from ..._postgres import conninfo, drift, past_passwords, stored
from ..._postgres.driver import psycopg2, sql
from ..._postgres.peer_functions import SCHEMA
from ..._postgres.session import WRITE_SECONDS, Session
from .. import access, auto_conf
from ..files import read_text, write_durably
from ..host import Host

_SECONDS = 30.0
_MARK = "Streams WAL. Left by pgha.shard.unmanage."
_ROLES = (ADMIN_ROLE, REPLICATION_ROLE, ROUTER_ROLE)
_OUR_SLOTS = "FROM pg_replication_slots WHERE slot_name ~ '^pgha(self|copy)?_'"
_LIST = "synchronous_standby_names"


def check(host: Host, user: str, password: str) -> None:
    with host.connect() as session:
        primary = not session.value("SELECT pg_is_in_recovery()")
        if primary and (old := past_passwords.outdated(session, {REPLICATION_ROLE: password})):
            raise Refusal(old_passwords_complaint(old))
        if session.value("SELECT pg_is_in_recovery() AND current_setting('recovery_min_apply_delay') <> '0'"):
            raise Refusal("It is delayed, and would lose its WAL with its slot. Retire it, or end the delay, first.")
        if session.rows(
            "SELECT FROM pg_roles WHERE rolname = %s AND shobj_description(oid, 'pg_authid') IS DISTINCT FROM %s",
            user,
            _MARK,
        ):
            raise Refusal(f"The role {user} exists already. Set pgha_plain_user to a name that does not.")


def allow_plain_login(host: Host, user: str, password: str) -> None:
    """A plain replication login beside ours. For now, any standby acknowledges, since their names are to change."""
    with host.connect() as session:
        path = Path(session.value("SHOW hba_file"))
        text = read_text(path)
        ours = re.findall(rf"(?m)^(\w+) replication,postgres {REPLICATION_ROLE} (.*)$", text)
        if new := [line for kind, rest in ours if (line := f"{kind} replication {user} {rest}\n") not in text]:
            plain = without_hba_block(text)
            write_durably(path, text.removesuffix(plain) + "".join(new) + plain)
        if not session.value("SELECT pg_is_in_recovery()"):
            if not session.rows("SELECT FROM pg_roles WHERE rolname = %s", user):
                session.keep_out_of_logs()
                verifier = psycopg2.extensions.encrypt_password(password, user, session.connection, "scram-sha-256")
                create = sql.SQL("CREATE ROLE {0} LOGIN REPLICATION PASSWORD {1}; COMMENT ON ROLE {0} IS {2}")
                session.rows(create.format(sql.Identifier(user), sql.Literal(verifier), sql.Literal(_MARK)))
            if acks := re.match(r'ANY \d+(?= \("pgha_)', session.value(f"SHOW {_LIST}")):
                session.alter_system(_LIST, f"{acks[0]} (*)")
            if "synchronized_standby_slots" in auto_conf.read(host.data_dir):
                session.alter_system("synchronized_standby_slots", None)
        session.reload()
    if (line := access.passfile_line(password, user)) not in read_text(host.passfile):
        write_durably(host.passfile, read_text(host.passfile) + line)


def repoint(host: Host, user: str) -> None:
    """To the same upstream, with the plain login, the name that it had before, and no slot."""
    own = auto_conf.read(host.data_dir)
    options = access.upstream_options(own)
    with host.connect() as session:
        if options.get("user") == REPLICATION_ROLE:
            name = _before(own).get("application_name") or ""
            name = host.name if name.startswith("pgha_") or not name else name
            ours = (*stream_options(host.options.dead_after_seconds), "dbname", "hostaddr")
            kept = {key: value for key, value in options.items() if key not in ours}
            kept["host"] = kept["host"].partition(",")[0]
            if "sync_replication_slots" in own:
                session.alter_system("sync_replication_slots", None)
            session.alter_system("primary_slot_name", "")
            session.alter_system("primary_conninfo", conninfo.dump({**kept, "user": user, "application_name": name}))
        session.reload()
        streams = "SELECT FROM pg_stat_wal_receiver WHERE status = 'streaming' AND concat(slot_name) !~ '^pgha'"
        deadline = time.monotonic() + _SECONDS
        while not session.rows(streams):
            if time.monotonic() > deadline:
                raise Refusal(f"It does not stream as {user}; its server log says why. Mend that, and run this again.")
            time.sleep(0.02)


def finish(host: Host, user: str, password: str) -> str:
    """The primary last, and its record last of all, so that until then every run sees what is going on."""
    own, said = auto_conf.read(host.data_dir), "Handed back."
    with host.connect() as session:
        primary = not session.value("SELECT pg_is_in_recovery()")
        (host.data_dir / stored.OWNED).unlink(missing_ok=True)
        _drop_slots(session)
        settings = {name: value for name, value in _before(own).items() if name != "application_name"}
        if host.is_witness():
            said = "It holds nothing any more. Keep it for a later setup, or stop it and remove it."
        elif primary and settings:
            settings[_LIST], said = _lasting_list(session, settings[_LIST], own.get(_LIST), user)
        settings[END_COMMAND] = without_the_mark(own.get(END_COMMAND))
        for name, value in settings.items():
            if own.get(name) != value:
                session.alter_system(name, value)
        if host.layout.debian_cluster and own.get("port") == (drift.in_other_files(session, "port") or "5432"):
            # Debian's tools change a port only in postgresql.conf, as pg_upgradecluster does for both clusters.
            session.alter_system("port", None)
        if primary:
            _drop_roles(session)
        path = Path(session.value("SHOW hba_file"))
        write_durably(path, with_only_users_lines(read_text(path)))
        if not host.is_witness():
            write_durably(host.passfile, access.passfile_line(password, user))
        for name in sorted((name for name in own if name.startswith("pgha.")), key=lambda name: name == stored.RECORD):
            session.alter_system(name, None)
        session.reload()
    return said


def _before(own: dict[str, str]) -> dict[str, Optional[str]]:
    return dict(json.loads(own.get(stored.BEFORE, "{}")))


def _lasting_list(session: Session, before: Optional[str], now: Optional[str], user: str) -> tuple[Optional[str], str]:
    """The one that it had before, unless no standbys meet that: the primary may have moved since."""
    effective = before if before is not None else drift.in_other_files(session, _LIST)
    names = [
        name for (name,) in session.rows("SELECT application_name FROM pg_stat_replication WHERE usename = %s", user)
    ]
    if not can_be_met(effective, names):
        return now, f"Handed back. No standbys meet its earlier {_LIST}, '{effective}', so it has '{now}'."
    return before, "Handed back." if effective else f"Handed back. Commits now wait for no replica: {_LIST} is empty."


def _drop_slots(session: Session) -> None:
    """A sender can outlast its standby's old connection."""
    deadline = time.monotonic() + _SECONDS
    while (
        session.rows(f"SELECT pg_terminate_backend(active_pid) {_OUR_SLOTS} AND active") and time.monotonic() < deadline
    ):
        time.sleep(0.02)
    session.rows(f"SELECT pg_drop_replication_slot(slot_name) {_OUR_SLOTS}", seconds=WRITE_SECONDS)


def _drop_roles(session: Session) -> None:
    roles = [name for (name,) in session.rows("SELECT rolname FROM pg_roles WHERE rolname = ANY (%s)", list(_ROLES))]
    if roles:
        names = sql.SQL(", ").join(map(sql.Identifier, roles))
        session.rows("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = ANY (%s)", roles)
        # Whatever someone has made as one of these roles is kept; DROP OWNED then only takes their rights.
        statements = sql.SQL(
            f"{past_passwords.FORGET}; DROP FUNCTION IF EXISTS {SCHEMA}.view, {SCHEMA}.confirm; "
            f"DROP SCHEMA IF EXISTS {SCHEMA}; "
            "REASSIGN OWNED BY {0} TO CURRENT_USER; DROP OWNED BY {0}; DROP ROLE {0}"
        )
        session.rows(statements.format(names), seconds=WRITE_SECONDS)
