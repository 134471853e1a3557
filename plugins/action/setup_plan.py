"""The setup_plan module: pure, so it runs on the controller."""

from __future__ import annotations

from typing import Any

from ..module_utils._codec import from_plain, to_plain
from ..module_utils._decisions.setup import HostFacts, SetupPlan, plan_setup
from ..module_utils._decisions.shard import Refusal, Shard
from ..module_utils._decisions.verdict import Verdict
from ..module_utils._shard_module import SHARDS_OPTION, dump_passes, load_passes
from ..plugin_utils._action import Action
from ..plugin_utils._host_results import split_results


class ActionModule(Action):
    def perform(self) -> dict[str, Any]:
        params = self.validated({**SHARDS_OPTION, "examined": {"type": "list", "elements": "dict", "default": []}})
        passes = load_passes(params["shards"])
        done, failed = split_results(params["examined"])
        errands: dict[str, list[dict[str, Any]]] = {"initialise": [], "configure": [], "clone": [], "restart": []}
        for state in (state for state in passes if not state.excluded):
            names = state.shard.members
            facts = {name: from_plain(HostFacts, done[name]["facts"]) for name in names if name in done}
            failures = {name: failed[name] for name in names if name in failed}
            try:
                plan = plan_setup(state.shard, facts, failures)
            except Refusal as refusal:
                state.exclude(Verdict.REFUSED, str(refusal))
                continue
            state.failures.update(failures)
            state.guarded = tuple(name for name, host in facts.items() if host.guarded)
            state.chosen, state.attempt.record = (*plan.running, *plan.clone), plan.record
            for job, arguments in _errands(state.shard, plan).items():
                errands[job] += arguments
        return {"changed": False, "shards": dump_passes(passes), **to_plain(errands)}


def _errands(shard: Shard, plan: SetupPlan) -> dict[str, list[dict[str, Any]]]:
    endpoints = {name: member.endpoint for name, member in shard.members.items()}

    def place(name: str) -> dict[str, Any]:
        upstream = {} if name == plan.primary else {"primary": endpoints[plan.primary]}
        return {"name": name, **shard.visitors, **upstream}

    # A standby must never have less capacity than its primary: what is raised goes before it, what is lowered after.
    up = (*plan.clone, *reversed(plan.running))
    turns = (*up, *up[:-1])
    return {
        "initialise": [{"name": plan.primary, "synchronous": bool(shard.wanted_acks)}] if plan.initialise else [],
        "configure": [place(name) for name in plan.running],
        "clone": [place(name) for name in plan.clone],
        "restart": [{"name": name, "peers": [endpoints[peer] for peer in up if peer != name]} for name in turns],
    }
