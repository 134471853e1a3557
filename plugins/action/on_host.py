"""The action of every host module."""

from __future__ import annotations

import importlib
from typing import Any

from ..module_utils._host_module import HOST
from ..plugin_utils._action import Action


class ActionModule(Action):
    _requires_connection = True

    def perform(self) -> dict[str, Any]:
        module, given = self._task.action.rpartition(".")[2], self._task.args
        options = {**HOST, **importlib.import_module(f"..modules.{module}", __package__).OPTIONS}
        # Filled in here, so that passwords pass through no template and no registered result.
        known = self.read_member(given["name"]).values if given.get("name") in self.variables["hostvars"] else {}
        defaults = {option: known[option] for option in options if known.get(option) is not None}
        return {**self.execute_remotely(module, {**defaults, **given}), "name": given.get("name")}
