"""Running a module over Ansible's connection, and following its job."""

from __future__ import annotations

import hashlib
import math
import time
from collections.abc import Callable
from typing import Any

from ansible import constants
from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.utils.display import Display

from ..module_utils._shard_module import orphaned
from ._action import Action

# Pipelining keeps passwords out of temporary files. An SSH master that was opened without keepalives hangs for ever on
# a dead host, so ours have a path of their own. A socket's path is short, so it is no longer than Ansible's.
_KEEPALIVES = "-o ServerAliveInterval=5 -o ServerAliveCountMax=3"


class RemoteAction(Action):
    def execute(self, arguments: dict[str, Any]) -> dict[str, Any]:
        try:
            result: dict[str, Any] = self._execute_module(
                f"pgha.shard.{self.module_name}", arguments, task_vars=self.variables
            )
            self._remove_tmp_path(self._connection._shell.tmpdir)
        except AnsibleConnectionFailure as error:
            # "Unreachable" would take the host out of the play, and with it the work that it does for others.
            cause = str(error).strip().splitlines()[-1].rpartition("via ssh: ")[2].rpartition("over ssh: ")[2]
            return {"failed": True, "unreached": True, "msg": f"The host cannot be reached ({cause.rstrip('.')})."}
        except AnsibleError as error:  # Such as a refusal or a timeout of sudo.
            return {"failed": True, "msg": str(error)}
        if result.get("failed") and (
            said := str(result.get("module_stderr") or result.get("module_stdout") or "").strip()
        ):
            result["msg"] = said.splitlines()[-1]
        return result

    def follow(
        self,
        result: dict[str, Any],
        arguments_for: Callable[[Any], dict[str, Any]],
        lead: str,
        patience: float,
        seconds: float = math.inf,
    ) -> dict[str, Any]:
        """Shows a result's events, and asks after its job until that ends, or for so many seconds.

        It outlasts a dropped connection for as long as its patience.
        """
        cancelled, heard = orphaned(), time.monotonic()
        deadline = heard + seconds
        while True:
            for line in result.pop("events", ()):
                Display().display(lead + line)
            if "job" not in result:
                return result
            if time.monotonic() > deadline:
                left = f"Its {result['job']['kind']} goes on in the background; see evidence/ in its state directory."
                return {"changed": True, "ongoing": True, "summary": left}
            if cancelled():
                return {"failed": True, "msg": "The run was cancelled."}
            news = self.execute(arguments_for(result["job"]))
            if news.get("unreached") and time.monotonic() - heard < patience:
                Display().display(f"{lead}{news['msg']} Its work goes on; trying again.")
                time.sleep(2)
            else:
                result, heard = news, time.monotonic()

    def prepare_connection(self, impatient: bool = False) -> None:
        """It changes only what neither ansible.cfg, the environment nor a variable has set."""
        connection = self._connection
        is_ssh = connection.transport.rpartition(".")[2] == "ssh"
        login = [connection.get_option(option) for option in ("host", "port", "remote_user") if is_ssh]
        path = f"%(directory)s/{hashlib.sha256(f'pgha {login}'.encode()).hexdigest()[:10]}"
        defaults = {"pipelining": (False, True), "control_path": (None, path), "timeout": (10, 5 if impatient else 10)}
        variables = self.variables.get("ansible_delegated_vars", {}).get(self._task.delegate_to, self.variables)
        for option, (usual, ours) in defaults.items():
            if (
                connection.has_option(option)
                and connection.get_option(option) == usual
                and (is_ssh or option == "pipelining")
            ):
                _value, origin = constants.config.get_config_value_and_origin(
                    option, plugin_type="connection", plugin_name=connection._load_name, variables=variables
                )
                connection.set_option(option, ours if origin == "default" else usual)
        if is_ssh and _KEEPALIVES not in (given := connection.get_option("ssh_extra_args") or ""):
            connection.set_option("ssh_extra_args", f"{given} {_KEEPALIVES}")  # ssh takes the first value of each.
