"""What the host modules share."""

from __future__ import annotations

import encodings.idna  # noqa: F401  Sockets import it late, when the owner may be unable to read Python's files.
import sys
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any, TypeVar

from ansible.module_utils.basic import AnsibleModule

from . import _jobs as jobs
from ._codec import from_plain
from ._decisions.daemons.routing import router_password
from ._decisions.host_work import Order
from ._decisions.names import ADMIN_ROLE, REPLICATION_ROLE, ROUTER_ROLE
from ._decisions.shard import Refusal
from ._errors import result_of
from ._exit import exit_unmasked
from ._host.host import Host
from ._host.layout import HostOptions
from ._postgres.driver import HAS_PSYCOPG2

T = TypeVar("T")
Result = dict[str, Any]

_OPTIONS: dict[str, Any] = {
    "name": {"type": "str", "required": True},
    "values": {"type": "dict", "default": {}},
    "passwords": {"type": "dict", "default": {}, "no_log": True},
    "job": {"type": "dict"},
}


class Task:
    """What the action has filled in: the host's variables without their prefix, its order, and its templates."""

    def __init__(self, module: AnsibleModule) -> None:
        self.values: dict[str, Any] = {**module.params["values"], "name": module.params["name"]}
        self.passwords: dict[str, Any] = module.params["passwords"]
        self.check_mode: bool = module.check_mode

    @property
    def order(self) -> Order:
        return self.read(Order)

    def read(self, kind: type[T]) -> T:
        """A dataclass, from the values that have its fields' names."""
        names = [field.name for field in fields(kind)]  # type: ignore[arg-type]
        return from_plain(kind, {name: self.values[name] for name in names if self.values.get(name) is not None})

    @property
    def role_passwords(self) -> dict[str, str]:
        replication = self.password("replication")
        return {
            ADMIN_ROLE: self.password("admin"),
            REPLICATION_ROLE: replication,
            ROUTER_ROLE: router_password(replication),
        }

    def password(self, name: str) -> str:
        if not self.passwords.get(name):
            raise Refusal(f"pgha_{name}_password is not set.")
        return str(self.passwords[name])


def run_on_host(work: Callable[[Task, AnsibleModule], Result], **options: Any) -> None:
    module = AnsibleModule({**_OPTIONS, **options}, supports_check_mode=True)
    if not HAS_PSYCOPG2:
        cure = "Run pgha.shard.install, which gets python3-psycopg2, or correct ansible_python_interpreter"
        module.fail_json(msg=f"Its Python, {sys.executable}, has no psycopg2. {cure}.")
    exit_unmasked(module, **result_of(lambda: work(Task(module), module)))


def run_on_member(states: Mapping[str, Callable[[Host, Task], Result]]) -> None:
    """As the user who runs its server."""

    def as_owner(task: Task, module: AnsibleModule) -> Result:
        host = Host(task.read(HostOptions))
        with host.as_owner():
            if module.params["job"]:
                return jobs.follow(jobs.Job(**module.params["job"]), every_line=False)
            return states[module.params["state"]](host, task)

    run_on_host(as_owner, state={"choices": list(states), "required": True})
