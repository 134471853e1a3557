"""The helper_plan module: pure, so it runs on the controller."""

from __future__ import annotations

from typing import Any

from ..module_utils._codec import to_plain
from ..module_utils._shard_module import SHARDS_OPTION, load_passes
from ..module_utils._steps.state import Pass
from ..plugin_utils._action import Action


class ActionModule(Action):
    def perform(self) -> dict[str, Any]:
        params = self.validated({**SHARDS_OPTION, "routers": {"type": "list", "elements": "str", "default": []}})
        passes = [state for state in load_passes(params["shards"]) if not state.excluded]
        guards = [errand for state in passes for errand in _guard_errands(state)]
        started, absent = ([each for each in guards if each["state"] == state] for state in ("started", "absent"))
        routers = [_router_errand(name, passes) for name in params["routers"] if passes]
        return {"changed": False, **to_plain({"guards": started, "unneeded_guards": absent, "routers": routers})}


def _guard_errands(state: Pass) -> list[dict[str, Any]]:
    """A guard is removed only once the record has ceased to count on it."""
    members, record = state.governed.electorate, state.attempt.record
    wanted = state.shard.wanted_guard.seconds or (record and record.guard.seconds)
    needing = members if wanted and not (record and record.leaving) else {}
    return [
        {
            "name": name,
            "state": "started" if name in needing else "absent",
            "peers": {peer: member.endpoint for peer, member in members.items() if peer != name},
        }
        for name in dict.fromkeys((*(name for name in state.chosen if name in needing), *state.guarded))
        if name not in needing or name in state.chosen
        if name not in state.failures
    ]


def _router_errand(router: str, passes: list[Pass]) -> dict[str, Any]:
    served = [
        {
            "name": state.shard.name,
            "system_id": record.system_id,
            "members": {name: member.endpoint for name, member in state.governed.electorate.items()},
            "pinned": [record.primary, *record.replicas] if record.leaving else [],
        }
        for state in passes
        if router in state.shard.routers and (record := state.attempt.record)
    ]
    unserved = [state.shard.name for state in passes if router not in state.shard.routers]
    return {"name": router, "shards": served, "absent": unserved}
