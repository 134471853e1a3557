"""The action of every host module."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._action import Action

_PASSWORDS = {
    "member_configure": ("admin_password", "replication_password"),
    "member_clone": ("replication_password",),
}


class ActionModule(Action):
    _requires_connection = True

    def perform(self) -> dict[str, Any]:
        name, arguments = self._task.action.rpartition(".")[2], dict(self._task.args)
        member = arguments.get("member", {}).get("name")
        # Handed over here, so that they never pass through a template or a registered result.
        for option in _PASSWORDS.get(name, ()):
            if option not in arguments and member in self.variables["hostvars"]:
                arguments[option] = self.password(member, f"pgha_{option}")
        return self.execute_remotely(name, arguments)
