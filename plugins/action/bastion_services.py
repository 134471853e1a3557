"""Fills in bastion_services' options from the host's variables."""

from __future__ import annotations

from typing import Any

from ..module_utils._decisions.shard import Refusal
from ..plugin_utils import _templates
from ..plugin_utils._remote import RemoteAction
from ..plugin_utils._table import Table
from ..plugin_utils._variables import BASTION_VARIABLES


class ActionModule(RemoteAction):
    _requires_connection = True

    def perform(self) -> dict[str, Any]:
        name = self._task.args["name"]
        given, errors, _well_typed = Table(BASTION_VARIABLES).read(self.own_variables(BASTION_VARIABLES))
        if errors:
            raise Refusal(f"{name}: {'. '.join(errors)}.")
        values = {variable.removeprefix("bastion_"): value for variable, value in given.items()}
        values["environment"] = {str(key): str(value) for key, value in values["environment"].items()}
        values["templates"] = _templates.units(self, name, values["templates_dir"], "watch", "heal", "status")
        return self.execute({"name": name, "values": values})
