"""How a member logs in to its peers."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import Optional

from .._decisions.setup import STREAM_OPTIONS
from .._decisions.shard import REPLICATION_ROLE, Endpoint, Refusal
from .._postgres.driver import psycopg2
from .._postgres.session import Session
from .._steps.member import MemberError
from .files import read_text, write_durably
from .host import Host


def login(host: Host, tls: Mapping[str, str]) -> dict[str, str]:
    return {**tls, "user": REPLICATION_ROLE, "dbname": "postgres", "passfile": str(host.passfile)}


def base_conninfo(host: Host, tls: Mapping[str, str]) -> str:
    return psycopg2.extensions.make_dsn(None, **login(host, tls), **STREAM_OPTIONS)


def conninfo_for_tools(host: Host, tls: Mapping[str, str], peer: Endpoint) -> str:
    """Without the stream's short timeouts, which would end a long copy at the first hiccup."""
    return psycopg2.extensions.make_dsn(None, **login(host, tls), host=peer.address, port=peer.port, connect_timeout=10)


def store_password(host: Host, password: str, check_mode: bool = False) -> bool:
    escaped = password.replace("\\", "\\\\").replace(":", "\\:")
    text = f"*:*:*:{REPLICATION_ROLE}:{escaped}\n"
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
