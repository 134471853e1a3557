"""Installing the process that answers a member's health checks."""

from __future__ import annotations

import json
import os
import pwd

from ..._codec import to_json
from ..._daemons import checks
from ..._decisions.shard import Refusal
from ..files import put, read_text, remove
from ..host import Host
from ..setup.patroni import DYNAMIC_FILE
from ..user import User
from . import program
from .ports import check_free
from .service import Service
from .templates import Templates

_USER = "pgha-checks"


def start_checks(host: Host, config: checks.Config, taking_over: bool, templates: Templates, check_mode: bool) -> bool:
    """Returns whether anything differed."""
    with host.as_root():
        if check_mode and not host.checks_home.exists():
            return True
        packed = program.pack(checks.main)
    service = _service(host)
    with service.user.as_owner():
        before = json.loads(read_text(host.checks_home / checks.CONFIG) or "{}")
    has_its_port = before.get("port") == config.port and service.pid()
    if not (has_its_port or (host.data_dir / DYNAMIC_FILE).exists()):
        try:
            check_free("*", config.port)
        except Refusal as refusal:
            raise Refusal(f"For its health checks, {refusal}") from None
    with service.user.as_owner():
        if not check_mode:
            service.user.make_directory(host.checks_home)
        files = {host.checks_home / program.NAME: packed, host.checks_home / checks.CONFIG: to_json(config).encode()}
        if taking_over and not (host.checks_home / checks.RECORD_FILE).exists():
            put(host.checks_home / checks.TAKING_OVER, b"", check_mode)
        rewritten = [path for path, content in files.items() if put(path, content, check_mode)]
        return service.ensure(templates, list(files), check_mode) or bool(rewritten)


def remove_checks(host: Host, check_mode: bool) -> bool:
    if (present := host.checks_home.exists()) and not check_mode:
        _service(host).remove(check_mode)
        with host.as_root():
            remove(host.checks_home)
    return present


def _service(host: Host) -> Service:
    """With root, it gets a user of its own: the server's user could log in as a superuser."""
    if not os.getuid() and all(entry.pw_name != _USER for entry in pwd.getpwall()):
        host.run(
            "/usr/sbin/useradd", "--system", "--no-create-home", "--home-dir=/", "--shell=/bin/false", _USER, root=True
        )
    user, home = host if os.getuid() else User(_USER, "ansible_become"), host.checks_home
    return Service(host.checks_name, program.command(home), user, home / "log", "checks")
