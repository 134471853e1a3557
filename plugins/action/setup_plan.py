"""The setup_plan module: pure, so it runs on the controller."""

from __future__ import annotations

from typing import Any

from ..module_utils._codec import from_plain, to_plain
from ..module_utils._decisions.setup import HostFacts, SetupPlan, plan_setup
from ..module_utils._decisions.shard import Refusal, Shard
from ..module_utils._decisions.verdict import Verdict
from ..module_utils._shard_module import SHARDS_OPTION, load_passes
from ..plugin_utils._action import Action
from ..plugin_utils._host_results import RESULTS_OPTION, split_results

_JOBS = ("initialise", "configure", "clone", "configure_clones", "restart")


class ActionModule(Action):
    def perform(self) -> dict[str, Any]:
        params = self.validated({**SHARDS_OPTION, "examined": RESULTS_OPTION})
        passes = load_passes(params["shards"])
        done, failed = split_results(params["examined"])
        jobs: dict[str, list[dict[str, Any]]] = {job: [] for job in _JOBS}
        for state in passes:
            if state.excluded:
                continue
            names = state.shard.members
            facts = {name: from_plain(HostFacts, done[name]["facts"]) for name in names if name in done}
            failures = {name: failed[name] for name in names if name in failed}
            try:
                plan = plan_setup(state.shard, facts, failures)
            except Refusal as refusal:
                state.exclude(Verdict.REFUSED, str(refusal))
                continue
            state.failures += tuple(f"{name}: {failure}" for name, failure in failures.items())
            for job, arguments in _arguments(state.shard, plan, {name: done[name]["item"] for name in facts}).items():
                jobs[job] += arguments
        return {"changed": False, "shards": to_plain(passes), **to_plain(jobs)}


def _arguments(shard: Shard, plan: SetupPlan, hosts: dict[str, Any]) -> dict[str, list[dict[str, Any]]]:
    """For each job, the arguments of its module on each host."""
    primary = shard.members[plan.primary].endpoint

    def own(name: str, *options: str) -> dict[str, Any]:
        return {option: hosts[name][option] for option in ("member", *options)}

    def configure(name: str) -> dict[str, Any]:
        options = own(name, "settings", "admin_networks", "replication_networks", "admin_tls", "replication_tls")
        peers = [member.endpoint.address for member in shard.members.values()]
        return {**options, "peers": peers, **({} if name == plan.primary else {"primary": primary})}

    # Standbys first: they must never have less capacity than their primary.
    up = (*plan.clone, *reversed(plan.running))
    first = {**own(plan.primary, "settings", "initdb_options"), "synchronous": bool(shard.wanted_acks)}
    return {
        "initialise": [first] if plan.initialise else [],
        "configure": [configure(name) for name in plan.running],
        "clone": [{**own(name, "settings", "replication_tls"), "primary": primary} for name in plan.clone],
        "configure_clones": [configure(name) for name in plan.clone],
        "restart": [
            {**own(name), "peers": [shard.members[peer].endpoint for peer in up if peer != name]} for name in up
        ],
    }
