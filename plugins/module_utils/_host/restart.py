"""Restarting a member in place, for settings that wait for it."""

from __future__ import annotations

import time
from collections.abc import Iterable

from .._decisions.shard import Endpoint, Refusal
from .host import Host

_CHECKPOINT_SECONDS = 3600
_RECONNECT_SECONDS = 30
_STREAMS = """
    SELECT (SELECT count(*) FROM pg_stat_wal_receiver WHERE status = 'streaming')
         + (SELECT count(*) FROM pg_stat_replication WHERE application_name ~ '^pgha_' AND state = 'streaming')
"""


def restart_if_pending(host: Host, peers: Iterable[Endpoint], check_mode: bool) -> list[str]:
    """Returns the settings that were waiting."""
    if not host.running():
        return []
    with host.connect() as session:
        # A new session learns of them only by reading the files.
        session.rows("SELECT count(*) FROM pg_file_settings")
        pending = [name for (name,) in session.rows("SELECT name FROM pg_settings WHERE pending_restart")]
        if not pending or check_mode:
            return pending
        if host.lacks_capacity() and not host.runs_as_primary():
            return []  # It would not start again until its primary has been restarted with as little.
        check_peers(host, peers)
        streams = session.value(_STREAMS)
        session.rows("CHECKPOINT", seconds=_CHECKPOINT_SECONDS)
    with host.locked():
        host.stop()
        host.start()
    deadline = time.monotonic() + _RECONNECT_SECONDS
    with host.connect() as session:
        while session.value(_STREAMS) < streams:
            if time.monotonic() > deadline:
                raise Refusal("Its replication has not resumed since its restart; its server log says why.")
            time.sleep(0.05)
    return pending


def check_peers(host: Host, peers: Iterable[Endpoint]) -> None:
    for peer in peers:
        if "accepting" not in host.run("pg_isready", "-h", peer.address, "-p", peer.port, check=False):
            raise Refusal(f"It was not restarted, because its peer at {peer.address}, port {peer.port}, is down.")
