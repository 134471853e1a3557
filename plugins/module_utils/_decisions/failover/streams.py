"""Whether a standby's connection to its upstream is as it should be."""

from __future__ import annotations

from ..member_state import MemberStates
from ..shard import Shard


def should_bind(shard: Shard, seen: MemberStates, name: str, source: str) -> bool:
    """Whether its login there should insist on channel binding, which keeps libpq 15's password from a stranger.

    That needs TLS, so it begins only once this very stream has been seen to use TLS, and ends if the upstream drops it.
    """
    member, upstream = seen[name], seen[source]
    if not member.may_bind:
        return False
    if upstream.ok and not upstream.offers_tls:
        return False
    sender = upstream.sender_to(name)
    return member.bound_to == shard.members[source].endpoint or bool(sender and sender.encrypted)


def points_at(shard: Shard, seen: MemberStates, name: str, source: str) -> bool:
    member, endpoint = seen[name], shard.members[source].endpoint
    return (
        member.wired
        and member.upstream == endpoint
        and (member.bound_to == endpoint) == should_bind(shard, seen, name, source)
    )
