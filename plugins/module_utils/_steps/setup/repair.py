"""Putting back what setup owns. It needs no ballot: these are the same whoever the primary is."""

from __future__ import annotations

from collections.abc import Iterable

from ..context import Context, describe

_TIMEOUT = ("wal_receiver_timeout",)


def put_back(ctx: Context, names: Iterable[str]) -> bool:
    """Returns whether anything was, other than the timeout that a demoted primary lacks."""
    done, errors = ctx.each(set(names) & set(ctx.state.reachable), lambda name: ctx.servers[name].repair())
    for name, restored in done.items():
        if restored == _TIMEOUT:
            ctx.acted_since_look = True
            ctx.did(f"Gave {name} the wal_receiver_timeout of a standby.")
        elif restored:
            ctx.acted_since_look = True
            ctx.did(f"Put back on {name} what setup had given it: {', '.join(restored)}.")
    if errors:
        ctx.say(f"Could not check what setup has given ({describe(errors)}).")
    return any(restored not in ((), _TIMEOUT) for restored in done.values())
