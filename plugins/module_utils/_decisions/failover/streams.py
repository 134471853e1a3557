"""Whether a standby's connection to its upstream is as it should be."""

from __future__ import annotations

from collections.abc import Iterable

from ..member_state import MemberStates
from ..shard import Shard

_CONNECT_SECONDS = 5.0


def should_bind(shard: Shard, seen: MemberStates, name: str, source: str) -> bool:
    """Whether its login there should insist on channel binding, which keeps libpq 15's password from a stranger.

    That needs TLS, which nobody has asked for. So it begins once this very stream has been seen to use TLS, and ends
    where it may be what keeps the member from a running upstream.
    """
    member, upstream, endpoint = seen[name], seen[source], shard.members[source].endpoint
    sender = upstream.sender_to(name)
    if not member.may_bind or (upstream.ok and not upstream.offers_tls):
        return False
    if member.bound_to != endpoint:
        return bool(sender and sender.encrypted)
    has_tried = member.upstream == endpoint and min(member.bound_age, member.uptime, upstream.uptime) > _CONNECT_SECONDS
    return bool(sender) or member.delaying or not has_tried


def turned_away_by(seen: MemberStates, source: str, names: Iterable[str]) -> set[str]:
    """Those whose login requires TLS, if this member does not offer it."""
    lacks_tls = seen[source].ok and not seen[source].offers_tls
    return {name for name in names if lacks_tls and name != source and seen[name].needs_tls}


def points_at(shard: Shard, seen: MemberStates, name: str, source: str) -> bool:
    member, endpoint = seen[name], shard.members[source].endpoint
    return (
        member.wired
        and member.upstream == endpoint
        and (member.bound_to == endpoint) == should_bind(shard, seen, name, source)
    )
