"""The PostgreSQL releases that the guarantees hold on."""

from __future__ import annotations

from typing import Optional

# Earlier minors can acknowledge a commit without waiting, just after they start.
OLDEST_MINOR = {15: 13, 16: 9, 17: 5, 18: 0}
MAJORS = sorted(OLDEST_MINOR)


def unsupported(version: int, any_minor: bool = False) -> Optional[str]:
    """`version` is as in server_version_num."""
    major, minor = divmod(version, 10000)
    if major not in OLDEST_MINOR:
        return f"has PostgreSQL {major}; only {min(OLDEST_MINOR)} to {max(OLDEST_MINOR)} are supported."
    if minor < OLDEST_MINOR[major] and not any_minor:
        return (
            f"has PostgreSQL {major}.{minor}, which can acknowledge a commit that no replica has. "
            f"Update it to {major}.{OLDEST_MINOR[major]} or later."
        )
    return None


def decodes_in_recovery(version: int) -> bool:
    """A standby can also create and copy logical slots then."""
    return version >= 160000


def synchronises_slots(version: int) -> bool:
    return version >= 170000
