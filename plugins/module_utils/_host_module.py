"""What the host modules share."""

from __future__ import annotations

import encodings.idna  # noqa: F401  Sockets import it late, when the owner may be unable to read Python's files.
from collections.abc import Callable
from dataclasses import fields
from typing import Any, TypeVar

from ansible.module_utils.basic import AnsibleModule, missing_required_lib

from ._codec import from_plain
from ._decisions.shard import Refusal
from ._exit import exit_unmasked
from ._host.host import Host
from ._host.layout import HostOptions
from ._postgres.driver import HAS_PSYCOPG2
from ._steps.member import MemberError

T = TypeVar("T")

# All but ENDPOINT have a fragment of documentation by the same name.
HOST: dict[str, Any] = {
    "name": {"type": "str", "required": True},
    "address": {"type": "str"},
    "port": {"type": "int", "default": 5432},
    **{name: {"type": "path"} for name in ("data_dir", "bin_dir", "config_dir", "state_dir")},
    **{name: {"type": "str"} for name in ("os_user", "service")},
}
REPLICATION = {
    "replication_password": {"type": "str", "no_log": True},
    "replication_tls": {"type": "dict", "default": {}},
}
SETTINGS = {"settings": {"type": "dict", "default": {}}}
SLOTS = {"exclude_slots": {"type": "list", "elements": "str", "default": []}}
SYSTEM_ID = {"system_id": {"type": "str", "required": True}}

ENDPOINT = {"address": {"type": "str", "required": True}, "port": {"type": "int", "default": 5432}}
PRIMARY = {"primary": {"type": "dict", "required": True, "options": ENDPOINT}}
PEERS = {"peers": {"type": "list", "elements": "dict", "required": True, "options": ENDPOINT}}


def password(module: AnsibleModule, option: str) -> str:
    if not module.params[option]:
        raise Refusal(f"pgha_{option} is not set.")
    return str(module.params[option])


def from_params(kind: type[T], module: AnsibleModule) -> T:
    """A dataclass, from the options that have its fields' names."""
    names = [field.name for field in fields(kind)]  # type: ignore[arg-type]
    return from_plain(kind, {name: module.params[name] for name in names if module.params.get(name) is not None})


def run_on_host(options: dict[str, Any], work: Callable[[AnsibleModule], dict[str, Any]]) -> None:
    module = AnsibleModule(options, supports_check_mode=True)
    if not HAS_PSYCOPG2:
        module.fail_json(msg=f"{missing_required_lib('psycopg2')} On Debian and RHEL: python3-psycopg2.")
    try:
        result = work(module)
    except (Refusal, MemberError, OSError) as error:
        module.no_log_values.clear()
        module.fail_json(msg=str(error).rstrip(".") + ".", invocation={})
    exit_unmasked(module, done=True, **result)


def run_host_module(options: dict[str, Any], work: Callable[[Host, AnsibleModule], dict[str, Any]]) -> None:
    """For a member, as the user who runs its server."""

    def as_owner(module: AnsibleModule) -> dict[str, Any]:
        module.params["address"] = module.params["address"] or module.params["name"]
        host = Host(from_params(HostOptions, module))
        with host.as_owner():
            return work(host, module)

    run_on_host({**HOST, **options}, as_owner)
