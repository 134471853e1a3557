"""The host_outcomes module: pure, so it runs on the controller."""

from __future__ import annotations

from typing import Any

from ..module_utils._codec import to_plain
from ..module_utils._shard_module import SHARDS_OPTION, load_passes
from ..plugin_utils._action import Action
from ..plugin_utils._host_results import split_results

_SPEC = {
    **SHARDS_OPTION,
    "loops": {"type": "list", "elements": "dict", "required": True},
    "essential": {"type": "bool", "default": True},
}


class ActionModule(Action):
    def perform(self) -> dict[str, Any]:
        params = self.validated(_SPEC)
        passes = load_passes(params["shards"])
        by_member = {name: state for state in passes for name in state.shard.members}
        for loop in params["loops"]:
            done, failed = split_results(loop.get("results", ()))
            for name, result in done.items():
                state = by_member[name]
                state.changes += bool(result.get("changed"))
                state.stuck += (name,) if result.get("stuck") else ()
                state.outcomes.update({name: result["summary"]} if result.get("summary") else {})
            for name, failure in failed.items():
                # A host's first failure is the cause of its later ones.
                (by_member[name].failures if params["essential"] else by_member[name].outcomes).setdefault(
                    name, failure
                )
        return {"changed": False, "shards": to_plain(passes)}
