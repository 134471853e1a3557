"""The host_outcomes module: pure, so it runs on the controller."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from ..module_utils._shard_module import SHARDS_OPTION, dump_passes, load_passes
from ..plugin_utils._action import Action
from ..plugin_utils._host_results import split_results

_SPEC = {
    **SHARDS_OPTION,
    "loops": {"type": "list", "elements": "list", "required": True},
    "then": {"type": "list", "elements": "dict", "default": []},
    "essential": {"type": "bool", "default": True},
}


class ActionModule(Action):
    def perform(self) -> dict[str, Any]:
        params = self.validated(_SPEC)
        passes = load_passes(params["shards"])
        shards_of = defaultdict(list)
        for state in passes:
            for name in {*state.shard.members, *state.shard.routers}:
                shards_of[name].append(state)
        for loop in params["loops"]:
            done, failed = split_results(loop)
            for name, result in done.items():
                for state in shards_of[name]:
                    state.changes += bool(result.get("changed"))
                    state.stuck += (name,) if result.get("stuck") else ()
                    state.outcomes.update({name: result["summary"]} if result.get("summary") else {})
            for name, failure in failed.items():
                for state in shards_of[name]:
                    # A host's first failure is the cause of its later ones.
                    (state.failures if params["essential"] else state.outcomes).setdefault(name, failure)
        well = [state for state in passes if not (state.failures or state.excluded)]
        going_on = {name for state in well for name in state.shard.members}
        errands = [errand for errand in params["then"] if errand["name"] in going_on]
        return {"changed": False, "shards": dump_passes(passes), "errands": errands}
