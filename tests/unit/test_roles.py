"""The order of the steps stands twice: in the failover role, and in the function that watch calls."""

import importlib
from pathlib import Path

import yaml
from ansible_collections.pgha.shard.plugins.module_utils._steps.passes import STEPS


def test_the_role_takes_the_steps_in_the_order_of_a_pass(monkeypatch):
    role = yaml.safe_load((Path(__file__).parents[2] / "roles/failover/tasks/main.yml").read_text())
    taken = []
    for task in next(entry["block"] for entry in role if "block" in entry):
        ((name, arguments),) = [(key, value) for key, value in task.items() if key.startswith("pgha.shard.")]
        module = importlib.import_module(f"ansible_collections.pgha.shard.plugins.modules.{name.rpartition('.')[2]}")
        if hasattr(module, "take"):
            monkeypatch.setattr(module, "take", lambda step, _ctx: taken.append(step))
            defaults = {name: option.get("default") for name, option in module.MODULE.options.items()}
            module.step(None, {**defaults, **arguments})
    assert tuple(taken) == STEPS
