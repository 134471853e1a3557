"""The host_packages module. It runs Ansible's own package modules, since the host may have no psycopg2 yet."""

from __future__ import annotations

from typing import Any

from ansible.utils.display import Display

from ..module_utils._decisions.names import listed
from ..module_utils._decisions.setup.packages import Duties
from ..module_utils._decisions.shard import Refusal
from ..plugin_utils._package_managers import MANAGERS, Remote
from ..plugin_utils._remote import RemoteAction
from ..plugin_utils._table import Table
from ..plugin_utils._variables import MEMBER_VARIABLES, RUN_VARIABLES


class ActionModule(RemoteAction):
    _requires_connection = True

    def perform(self) -> dict[str, Any]:
        name = self.validated({"name": {"type": "str", "required": True}})["name"]
        duties = self._duties(name)
        self.prepare_connection()
        facts = self._run("setup", gather_subset=["min"])["ansible_facts"]
        if facts["ansible_pkg_mgr"] not in MANAGERS:
            raise Refusal(f"{name} has neither apt nor dnf. Install its packages yourself.")
        if facts["ansible_effective_user_id"]:
            raise Refusal(f"{name}: installing packages takes root. Set ansible_become: true.")
        host = Remote(facts, self._changes, self._output, self._task.check_mode)
        installed = MANAGERS[facts["ansible_pkg_mgr"]](host, duties)
        if installed:
            Display().display(f"{name}: {'would install' if host.check_mode else 'installed'} {listed(installed)}.")
        return {"changed": bool(installed), "packages": installed}

    def _duties(self, name: str) -> Duties:
        pattern = self.own_variables({"hosts": None}).get("pgha_hosts", RUN_VARIABLES["hosts"].default)
        member = name in self.lookup("inventory_hostnames", pattern, self.variables)
        # The passwords need not be there yet, so the rest is only searched for names that are misspelt.
        given = self.variables_of(name, "pgha_version")
        given = {**dict.fromkeys(each for each in self.variables if each.startswith("pgha_")), **given}
        values, errors, _well_typed = Table({"version": MEMBER_VARIABLES["version"]}).read(given)
        errors = [f"{name}: {error.rstrip('.')}." for error in errors]
        router: dict[str, Any] = {}
        if name in self.variables["groups"].get("pgha_routers", ()):
            reading = self.read_router(name)
            router, errors = reading.values, errors or reading.errors
        if errors:
            raise Refusal(" ".join(errors))
        return Duties(member, values["version"], router.get("router"), bool(router.get("vip")))

    def _run(self, module: str, **arguments: Any) -> dict[str, Any]:
        result: dict[str, Any] = self._execute_module(f"ansible.builtin.{module}", arguments, task_vars=self.variables)
        if result.get("failed"):
            raise Refusal(str(result.get("msg") or result.get("module_stderr")).strip())
        return result

    def _changes(self, module: str, /, **arguments: Any) -> bool:
        return bool(self._run(module, **arguments).get("changed"))

    def _output(self, command: str) -> str:
        result = self._low_level_execute_command(command)
        if result["rc"]:
            raise Refusal(f"{command.split()[0]} failed: {result['stderr'].strip()}")
        return str(result["stdout"])
