"""How a member logs in to its peers."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import Optional

from .._decisions.names import REPLICATION_ROLE
from .._decisions.setup import STREAM_OPTIONS
from .._decisions.shard import Endpoint, Refusal
from .._postgres import stored
from .._postgres.driver import psycopg2
from .._postgres.observe import VERIFIER
from .._postgres.session import Session
from .._steps.member import MemberError
from . import auto_conf
from .files import read_text, write_durably
from .host import Host


def login(host: Host, tls: Mapping[str, str]) -> dict[str, str]:
    return {**tls, "user": REPLICATION_ROLE, "dbname": "postgres", "passfile": str(host.passfile)}


def base_conninfo(host: Host, tls: Mapping[str, str]) -> str:
    return psycopg2.extensions.make_dsn(None, **login(host, tls), **STREAM_OPTIONS)


def conninfo_for_tools(host: Host, tls: Mapping[str, str], peer: Endpoint) -> str:
    """Without the stream's short timeouts, which would end a long copy at the first hiccup."""
    return psycopg2.extensions.make_dsn(None, **login(host, tls), host=peer.address, port=peer.port, connect_timeout=10)


def passfile_line(password: str, user: str = REPLICATION_ROLE) -> str:
    escaped = password.replace("\\", "\\\\").replace(":", "\\:")
    return f"*:*:*:{user}:{escaped}\n"


def has_other_password(host: Host, password: str) -> bool:
    return read_text(host.passfile) not in ("", passfile_line(password))


def stage_password(host: Host, password: str) -> None:
    """Whichever pass or setup first sees the role changed puts it in force, so no failover finds the two apart."""
    write_durably(host.staged_passfile, passfile_line(password))
    with host.connect() as session:
        if stored.STAGED_FOR not in auto_conf.read(host.data_dir):
            for (digest,) in session.rows(VERIFIER):
                session.alter_system(stored.STAGED_FOR, digest)


def store_password(host: Host, password: str, check_mode: bool = False) -> bool:
    text = passfile_line(password)
    if not check_mode:
        host.staged_passfile.unlink(missing_ok=True)
    if read_text(host.passfile) == text and not host.passfile.stat().st_mode & 0o077:
        return False
    if not check_mode:
        host.make_directory(host.state_dir)
        write_durably(host.passfile, text)
        host.passfile.chmod(0o600)
    return True


def connect(host: Host, tls: Mapping[str, str], peer: Endpoint, **options: Optional[str]) -> Session:
    return Session(5, **login(host, tls), host=peer.address, port=peer.port, **options)


def identify(host: Host, tls: Mapping[str, str], peer: Endpoint, password: Optional[str] = None) -> str:
    """The peer's system identifier, which also proves that this member could stream from it."""
    try:
        with contextlib.closing(connect(host, tls, peer, replication="true", password=password)) as session:
            return str(session.value("IDENTIFY_SYSTEM"))
    except MemberError as error:
        raise Refusal(
            f"It cannot log in to {peer.address}, port {peer.port}, for replication ({error}). Check listen_addresses "
            "there; if connections leave from another address than pgha_address, set pgha_replication_networks."
        ) from None
