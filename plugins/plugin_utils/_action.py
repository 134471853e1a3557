"""What the collection's actions share."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Optional

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.plugins.action import ActionBase

from ..module_utils._shard_module import BadArguments
from ._inventory import HostReading, read_host
from ._routers import read_router


class Action(ActionBase):
    """Fails with a sentence, never a traceback."""

    _requires_connection = False

    def run(self, tmp: None = None, task_vars: Optional[dict[str, Any]] = None) -> dict[str, Any]:
        self.variables = task_vars or {}
        try:
            return self.perform()
        except BadArguments as error:
            return {"failed": True, "msg": str(error)}

    def perform(self) -> dict[str, Any]:
        raise NotImplementedError

    def validated(self, spec: dict[str, Any]) -> dict[str, Any]:
        result = ArgumentSpecValidator(spec).validate(self._task.args)
        if result.error_messages:
            raise BadArguments("; ".join(result.error_messages))
        return dict(result.validated_parameters)

    def execute_remotely(self, module: str, arguments: dict[str, Any]) -> dict[str, Any]:
        if self._connection.transport.rpartition(".")[2] == "ssh":
            # Added here, since a role default would replace the user's own arguments. ssh takes the first value.
            given = self._connection.get_option("ssh_extra_args") or ""
            self._connection.set_option("ssh_extra_args", f"{given} -o ServerAliveInterval=5 -o ServerAliveCountMax=3")
        try:
            result: dict[str, Any] = self._execute_module(f"pgha.shard.{module}", arguments, task_vars=self.variables)
            self._remove_tmp_path(self._connection._shell.tmpdir)
        except AnsibleConnectionFailure as error:
            # "Unreachable" would end a run_once play for all shards, whatever ignore_unreachable says.
            cause = str(error).strip().splitlines()[-1].rpartition("via ssh: ")[2].rpartition("over ssh: ")[2]
            return {"failed": True, "unreached": True, "msg": f"The host cannot be reached ({cause.rstrip('.')})."}
        except AnsibleError as error:  # Such as a refusal or a timeout of sudo.
            return {"failed": True, "msg": str(error)}
        return result

    def variables_of(self, host: str, prefix: str) -> dict[str, Any]:
        """A host's variables, over those of the play, which hostvars leaves out."""
        hostvars = self.variables["hostvars"]
        own, here = hostvars[host], hostvars[self.variables["inventory_hostname"]]
        if not hasattr(self, "_of_play"):
            self._of_play = [name for name in self.variables if name.startswith("pgha_") and name not in here]
        found = {name: self._read(host, name, None) for name in self._of_play if name.startswith(prefix)}
        return {**found, **{name: self._read(host, name, own) for name in own if name.startswith(prefix)}}

    def read_member(self, host: str, building: bool = False) -> HostReading:
        try:
            return read_host(host, *self._variables_and_address(host), building)
        except BadArguments as error:
            return HostReading({"shard": self.variables_of(host, "pgha_shard").get("pgha_shard")}, [str(error)])

    def read_router(self, host: str) -> HostReading:
        try:
            return read_router(host, *self._variables_and_address(host))
        except BadArguments as error:
            return HostReading({}, [f"Router {error}"])

    def _variables_and_address(self, host: str) -> tuple[dict[str, Any], str]:
        variables = self.variables_of(host, "pgha_")
        address = variables.get("pgha_address") or self.variables_of(host, "ansible_host").get("ansible_host")
        return variables, str(address or host)

    def password(self, host: str, name: str) -> str:
        return str(self.variables_of(host, name).get(name, ""))

    def _read(self, host: str, name: str, source: Optional[Mapping[str, Any]]) -> Any:
        try:
            if source is None:
                return self._templar.template(self.variables[name])
            if not (isinstance(value := source[name], str) and "{{" in value):
                return value
            # ansible-core 2.16 leaves the braces where a variable is undefined. They may also be the user's own text.
            raw = self.variables["hostvars"].raw_get(host)
            return self._templar.copy_with_new_env(available_variables={**self.variables, **raw}).template(raw[name])
        except AnsibleError:
            # Its own message could quote a password.
            raise BadArguments(f"{host}: {name} cannot be evaluated; a variable in it may be undefined.") from None
