"""What the host modules share."""

from __future__ import annotations

import encodings.idna  # noqa: F401  Sockets import it late, when the owner may be unable to read Python's files.
from collections.abc import Callable
from typing import Any

from ansible.module_utils.basic import AnsibleModule, missing_required_lib

from ._codec import from_plain
from ._decisions.shard import Refusal
from ._host.host import Host
from ._host.layout import HostOptions
from ._postgres.driver import HAS_PSYCOPG2
from ._shard_module import exit_unmasked
from ._steps.member import MemberError

_MEMBER = {
    "name": {"type": "str", "required": True},
    "address": {"type": "str", "required": True},
    "port": {"type": "int", "default": 5432},
    **{name: {"type": "path"} for name in ("data_dir", "bin_dir", "config_dir", "state_dir")},
    **{name: {"type": "str"} for name in ("os_user", "service")},
}
ENDPOINT = {"address": {"type": "str", "required": True}, "port": {"type": "int", "default": 5432}}
REPLICATION = {
    "replication_password": {"type": "str", "no_log": True},
    "replication_tls": {"type": "dict", "default": {}},
}


def password(module: AnsibleModule, option: str) -> str:
    if not module.params[option]:
        raise Refusal(f"pgha_{option} is not set.")
    return str(module.params[option])


def run_host_module(options: dict[str, Any], work: Callable[[Host, AnsibleModule], dict[str, Any]]) -> None:
    module = AnsibleModule(
        {"member": {"type": "dict", "required": True, "options": _MEMBER}, **options}, supports_check_mode=True
    )
    name = module.params["member"]["name"]
    if not HAS_PSYCOPG2:
        module.fail_json(msg=f"{missing_required_lib('psycopg2')} On Debian and RHEL: python3-psycopg2.", member=name)
    try:
        host = Host(from_plain(HostOptions, module.params["member"]))
        with host.as_owner():
            result = work(host, module)
    except (Refusal, MemberError, OSError) as error:
        module.fail_json(msg=str(error).rstrip(".") + ".", member=name)
    exit_unmasked(module, member=name, done=True, **result)
