"""The action of every SQL module. A local run skips packing and starting the module, which is most of a step's time."""

from __future__ import annotations

import importlib
from typing import Any

from ansible.utils.display import Display

from ..module_utils._shard_module import ShardModule, load_passes
from ..module_utils._steps.state import Pass
from ..plugin_utils._action import Action


class ActionModule(Action):
    def perform(self) -> dict[str, Any]:
        name = self._task.action.rpartition(".")[2]
        module: ShardModule = importlib.import_module(f"..modules.{name}", __package__).MODULE
        params = self.validated(module.argument_spec)
        given = params["login_passwords"] or {}

        def password_of(state: Pass) -> str:
            shard = state.shard
            return str(given.get(shard.name) or self.password(next(iter(shard.members)), "pgha_admin_password"))

        if self._connection.transport == "local":
            return module.run(params, password_of, self._task.check_mode, Display().display)
        passwords = {
            state.shard.name: password_of(state) for state in load_passes(params["shards"]) if not state.excluded
        }
        result = self.execute_remotely(name, {**self._task.args, "login_passwords": passwords})
        for line in result.pop("events", ()):
            Display().display(line)
        return result
