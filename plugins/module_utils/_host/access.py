"""How a member logs in to its peers."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import Optional

from .._decisions.names import REPLICATION_ROLE
from .._decisions.setup.plan import stream_options
from .._decisions.shard import Endpoint, Refusal
from .._postgres import conninfo, scram, stored
from .._postgres.greeting import NoScram, tls_attempts
from .._postgres.look import VERIFIER
from .._postgres.session import OPTIONS, Session
from .._postgres.session import connect as log_in
from .._steps.member import MemberError
from . import auto_conf
from .files import last_lines, read_text, write_durably
from .host import Host

# A peer that has vanished is given up after half a minute. One that is only slow still answers keepalives.
_PATIENCE = {"keepalives_idle": 10, "keepalives_interval": 5, "keepalives_count": 4, "tcp_user_timeout": 30000}
# Whatever the source's own is, it must outlast a slow disk here, and free the slot of a copy that was cut off.
_TOOL_OPTIONS = f"{OPTIONS} -c wal_sender_timeout=60s"


def login(host: Host, tls: Mapping[str, str]) -> dict[str, str]:
    return {**tls, "user": REPLICATION_ROLE, "dbname": "postgres", "passfile": str(host.passfile)}


def base_conninfo(host: Host, tls: Mapping[str, str]) -> str:
    """It outlasts any one upstream, so it counts on TLS only where the inventory requires that."""
    required = tls_attempts({"sslmode": "prefer", **tls}) == (True,)
    timeouts = stream_options(host.options.dead_after_seconds)
    return conninfo.dump({**login(host, tls), **_only_scram(host, tls, required), **timeouts})


def conninfo_for_tools(host: Host, tls: Mapping[str, str], peer: Endpoint, has_tls: bool) -> str:
    """Without the stream's short timeouts, which would end a long copy at the first hiccup."""
    place = {"host": peer.address, "port": peer.port, "connect_timeout": 10, **_PATIENCE}
    return conninfo.dump({**login(host, tls), **_only_scram(host, tls, has_tls), **place, "options": _TOOL_OPTIONS})


def _only_scram(host: Host, tls: Mapping[str, str], has_tls: bool) -> Mapping[str, str]:
    """For the libpq of the server and its programs, which can be newer than the server, and than psycopg2's."""
    # No socket can be in that place, so this only has the options read.
    said = host.run("pg_isready", "--dbname", conninfo.dump({**scram.REQUIRED, "host": "/dev/null"}), check=False)
    if "no response" in said:
        return scram.REQUIRED
    if "require_auth" not in said:
        raise Refusal(f"pg_isready failed: {last_lines(said)}")
    return scram.BOUND if has_tls and scram.may_bind(tls) else {}


def upstream_options(settings: Mapping[str, str]) -> dict[str, str]:
    try:
        return conninfo.parse(settings.get("primary_conninfo", ""))
    except ValueError as error:
        raise Refusal(f"Its primary_conninfo cannot be read: {error}.") from None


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


def take_password(host: Host, tls: Mapping[str, str], primary: Endpoint, password: str) -> bool:
    """Only if the primary takes it: the run's inventory may be behind, and so may any standby."""
    identify(host, tls, primary, password)
    return store_password(host, password)


def connect(host: Host, tls: Mapping[str, str], peer: Endpoint, **options: Optional[str]) -> Session:
    return log_in(5, **login(host, tls), host=peer.address, port=peer.port, **_PATIENCE, **options)


def identify(host: Host, tls: Mapping[str, str], peer: Endpoint, password: Optional[str] = None) -> str:
    """The peer's system identifier, which also proves that this member could stream from it."""
    try:
        with contextlib.closing(connect(host, tls, peer, replication="true", password=password)) as session:
            return str(session.value("IDENTIFY_SYSTEM"))
    except MemberError as error:
        advice = (
            "Check that pgha_replication_password is the present one, and listen_addresses there; if connections "
            "leave from another address than pgha_address, set pgha_replication_networks."
        )
        raise Refusal(
            f"It cannot log in to {peer.address}, port {peer.port}, for replication ({error}). "
            + ("Check pgha_address." if isinstance(error, NoScram) else advice)
        ) from None
