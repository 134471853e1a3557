"""Restarting a member in place, for settings that wait for it."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping

from ..._decisions.failover.capacity import CAPACITY
from ..._decisions.names import listed
from ..._decisions.shard import Endpoint, Refusal
from ..._postgres.session import Session
from .. import auto_conf
from ..host import Host

_CHECKPOINT_SECONDS = 3600
_RECONNECT_SECONDS = 30
_STREAMS = """
    SELECT (SELECT count(*) FROM pg_stat_wal_receiver WHERE status = 'streaming')
         + (SELECT count(*) FROM pg_stat_replication WHERE application_name ~ '^pgha_' AND state = 'streaming')
"""


def restart_if_pending(
    host: Host, peers: Iterable[Endpoint], settings: Mapping[str, str], check_mode: bool
) -> list[str]:
    """Returns the settings that were waiting."""
    if not host.running():
        return []
    with host.connect() as session:
        if not check_mode:
            # A standby takes a lower capacity only now, once its primary has been restarted with it.
            for name, value in with_enough_capacity(host, settings).items():
                if name in CAPACITY and value != host.setting(name):
                    session.alter_system(name, value)
        before = _waiting(session)
        pending = list(before)
        if not pending or check_mode:
            return pending
        check_peers(host, peers)
        streams = session.value(_STREAMS)
        session.rows("CHECKPOINT", seconds=_CHECKPOINT_SECONDS)
    with host.locked():
        host.stop()
        try:
            host.start()
        except Refusal as cause:
            if host.running():
                raise
            auto_conf.update(host.data_dir, before)
            host.start()
            raise Refusal(f"{cause} It runs again, with its earlier {', '.join(pending)}.") from None
    deadline = time.monotonic() + _RECONNECT_SECONDS
    with host.connect() as session:
        while session.value(_STREAMS) < streams:
            if time.monotonic() > deadline:
                raise Refusal("Its replication has not resumed since its restart; its server log says why.")
            time.sleep(0.05)
        if outranked := set(_waiting(session)) & set(auto_conf.read(host.data_dir)):
            raise Refusal(
                f"Its restart did not apply {listed(outranked)}, which its command line sets. Remove that there."
            )
    return pending


def _waiting(session: Session) -> dict[str, str]:
    """With their present values. A new session learns of them only by reading the files."""
    session.rows("SELECT count(*) FROM pg_file_settings")
    return dict(session.rows("SELECT name, current_setting(name) FROM pg_settings WHERE pending_restart"))


def with_enough_capacity(host: Host, settings: Mapping[str, str]) -> dict[str, str]:
    """These settings, less any lowering with which a standby would not start again."""
    needed = {} if host.runs_as_primary() or host.is_witness() else host.capacity_needed()
    return {
        name: str(needed[name]) if value.isdigit() and int(value) < needed.get(name, 0) else value
        for name, value in settings.items()
    }


def check_peers(host: Host, peers: Iterable[Endpoint]) -> None:
    for peer in peers:
        if host.ping(peer.address, peer.port) != "accepting":
            raise Refusal(f"It was not restarted, because its peer at {peer.address}, port {peer.port}, is down.")
