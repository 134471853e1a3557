"""What roles, slots, sessions and units are called. Any host name gives a name that is safe in each."""

from __future__ import annotations

import functools
import hashlib
import re
from collections.abc import Iterable

ADMIN_ROLE = "pgha_admin"
REPLICATION_ROLE = "pgha_replicator"
ROUTER_ROLE = "pgha_router"
GUARD_SESSION = "pgha-guard"
CHECKS_SESSION = "pgha-checks"  # With the member that it answers for, once it has its port.
WATCH_SESSION = "pgha-watch"  # With the id of its run, the application_name of a watch.
STANDBY_PREFIX = "pgha_"
MARKER_PREFIX = "pghaself_"
_NAME_BYTES = 63 - len(MARKER_PREFIX)


@functools.cache
def _slug(member: str) -> str:
    slug = re.sub(r"[^a-z0-9_]", "_", member.lower())
    if len(slug) <= _NAME_BYTES and member.isascii():
        return slug
    return f"{slug[: _NAME_BYTES - 9]}_{hashlib.sha256(member.encode()).hexdigest()[:8]}"


def standby_name(member: str) -> str:
    """The member's application_name, and the name of the slots kept for it."""
    return STANDBY_PREFIX + _slug(member)


def marker_name(member: str) -> str:
    """An empty slot on the member itself. Backups leave slots out, so a restored copy lacks it."""
    return MARKER_PREFIX + _slug(member)


def short_name(name: str) -> str:
    """For paths, units and application names: safe in each, and different for different names."""
    return f"{_slug(name)[:12]}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"


def asking_session(member: str) -> str:
    """The application_name of that member's guard on its peers, once they have answered it."""
    return f"{GUARD_SESSION} of {short_name(member)}"


def checks_session(member: str) -> str:
    return f"{CHECKS_SESSION} of {short_name(member)}"


def listed(names: Iterable[str]) -> str:
    return ", ".join(sorted(names)) or "nobody"
