"""The host_outcomes module: pure, so it runs on the controller."""

from __future__ import annotations

from typing import Any

from ..module_utils._codec import to_plain
from ..module_utils._shard_module import SHARDS_OPTION, load_passes
from ..plugin_utils._action import Action
from ..plugin_utils._host_results import split_results


class ActionModule(Action):
    def perform(self) -> dict[str, Any]:
        params = self.validated({**SHARDS_OPTION, "loops": {"type": "list", "elements": "dict", "required": True}})
        passes = load_passes(params["shards"])
        # A host's first failure is the cause of its later ones.
        _done, failed = split_results(
            result for loop in reversed(params["loops"]) for result in loop.get("results", ())
        )
        for state in passes:
            state.failures += tuple(f"{name}: {failed[name]}" for name in state.shard.members if name in failed)
        return {"changed": False, "shards": to_plain(passes)}
