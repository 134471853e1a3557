"""The action of every SQL module. A local run skips packing and starting the module, which is most of a step's time."""

from __future__ import annotations

import gc
import importlib
import time
from typing import Any

from ansible.utils.display import Display

from ..module_utils._background import ABANDONED_SECONDS
from ..module_utils._shard_module import ShardModule, load_passes, orphaned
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
            gc.freeze()  # This is a fork, and a collection would copy the pages that it shares with its parent.
            return module.run(params, password_of, self._task.check_mode, Display().display, orphaned())
        passwords = {
            state.shard.name: password_of(state) for state in load_passes(params["shards"]) if not state.excluded
        }
        result = self.execute_remotely(name, {**self._task.args, "login_passwords": passwords})
        cancelled, heard = orphaned(), time.monotonic()
        while True:
            for line in result.pop("events", ()):
                Display().display(line)
            if "job" not in result or cancelled():
                return result
            news = self.execute_remotely(name, {**self._task.args, "shards": [], "job": result["job"]})
            if news.get("unreached") and time.monotonic() - heard < ABANDONED_SECONDS:
                time.sleep(1)
            else:
                result, heard = news, time.monotonic()
