"""The address that routers share, through a keepalived of the collection's own."""

from __future__ import annotations

import contextlib
import ipaddress
import json
import os
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from ..._daemons.proxy import SERVING_FILE, VIP_FILE
from ..._decisions.shard import Refusal
from ..files import last_lines, put, read_text
from ..layout import ROOTS_DIRECTORY
from ..user import User
from .service import Service
from .templates import Templates

_PATH = "/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin"
_START_SECONDS = 15.0
_CHECK = """#!/bin/sh
# Written by pgha.shard. It succeeds if this router serves at least so many shards.
touch {home}/{vip_file}
[ "$(find {home} -maxdepth 2 -name {serving_file} -newermt '3 seconds ago' | wc -l)" -ge "$1" ]
"""


@dataclass(frozen=True)
class Wanted:
    vip: Optional[str] = None
    vip_peers: tuple[str, ...] = ()


class SharedAddress:
    def __init__(self, name: str, user: User, home: Path, templates: Templates, check_mode: bool) -> None:
        self._user, self._home, self._templates, self._check_mode = user, home, templates, check_mode
        self._config, self._check = ROOTS_DIRECTORY / f"{name}.conf", ROOTS_DIRECTORY / f"{name}.check"
        self._pid_file, self._binary = Path(f"/run/{name}.pid"), shutil.which("keepalived", path=_PATH)
        files = (f"--use-file={self._config}", f"--pid={self._pid_file}", f"--vrrp_pid=/run/{name}-vrrp.pid")
        command = (self._binary or "keepalived", "--dont-fork", "--log-console", "--no-syslog", "--vrrp", *files)
        self._service = Service(f"{name}-vip", command, user, home / "vip.log", "keepalived", as_root=True)

    def hold(self, vip: str, peers: Sequence[str], ports: Sequence[int]) -> bool:
        """`ports` has each shard's write port. Returns whether anything differed."""
        if os.getuid():
            raise Refusal("pgha_vip takes root. Set ansible_become: true.")
        if self._binary is None:
            raise Refusal("keepalived is not installed. Run pgha.shard.install.")
        interface, source = _interface_for(vip)
        if f"{vip}/32" not in read_text(self._config) and _knock(vip, ports[0]) is False:
            raise Refusal(f"A host that is no router of this shard already has pgha_vip, {vip}. Choose a free address.")
        text = self._templates.fill(
            "vip",
            vip_interface=interface,
            vip_source=source,
            vip_peers="\n        ".join(sorted(map(_resolved, peers))),
            vip_user=self._user.owner.pw_name,
            vip_check=self._check,
            vip_shards=len(ports),
        )
        check = _CHECK.format(home=self._home, vip_file=VIP_FILE, serving_file=SERVING_FILE)
        rewritten = self._put(self._check, check, 0o755) | self._put(self._config, text, 0o644)
        started = self._service.ensure(self._templates, [], self._check_mode)
        if rewritten and not (started or self._check_mode):
            self._signal(signal.SIGHUP)  # A restart would move the address, and end its connections.
        if (started or rewritten) and not self._check_mode:
            self._await(vip, ports[0])
        return started or rewritten

    def give_up(self) -> bool:
        if not os.path.exists(self._config):
            return False
        if not self._check_mode:
            self._signal(signal.SIGTERM)  # One that is killed leaves the address on the interface.
            deadline = time.monotonic() + _START_SECONDS
            while self._pid_file.exists() and self._service.pid() and time.monotonic() < deadline:
                time.sleep(0.05)
            self._service.remove(self._check_mode)
            (self._home / VIP_FILE).unlink(missing_ok=True)
            with self._user.as_root():
                self._check.unlink(missing_ok=True)
                self._config.unlink()
        return True

    def _put(self, path: Path, text: str, mode: int) -> bool:
        with self._user.as_root():
            if not (self._check_mode or ROOTS_DIRECTORY.is_dir()):
                ROOTS_DIRECTORY.mkdir()
                ROOTS_DIRECTORY.chmod(0o755)
            if (changed := put(path, text, self._check_mode)) and not self._check_mode:
                path.chmod(mode)
        return changed

    def _signal(self, number: int) -> None:
        """By its pid file, since its child has the same arguments."""
        with self._user.as_root(), contextlib.suppress(ProcessLookupError):
            if self._service.pid() and (pid := read_text(self._pid_file).strip()):
                os.kill(int(pid), number)

    def _await(self, vip: str, port: int) -> None:
        began, deadline, checked = time.time(), time.monotonic() + _START_SECONDS, self._home / VIP_FILE
        while not (checked.exists() and checked.stat().st_mtime >= began and _knock(vip, port)):
            if time.monotonic() > deadline:
                raise Refusal(f"keepalived does not work, or nothing answers at {vip} ({self._service.last_words()}).")
            time.sleep(0.2)


def _interface_for(vip: str) -> tuple[str, str]:
    """Its name, and this host's own address on it."""
    said = subprocess.run(
        ["ip", "-json", "-4", "address"], capture_output=True, text=True, check=False, env={"PATH": _PATH}
    )
    if said.returncode:
        raise Refusal(f"ip failed: {last_lines(said.stderr)}")
    for link in json.loads(said.stdout):
        for each in link.get("addr_info", ()):
            network = ipaddress.IPv4Network(f"{each['local']}/{each['prefixlen']}", strict=False)
            if each["local"] != vip and network[0] < ipaddress.IPv4Address(vip) < network[-1]:
                return link["ifname"], each["local"]
    raise Refusal(f"pgha_vip, {vip}, is in none of its networks. The routers and that address must share one.")


def _resolved(peer: str) -> str:
    try:
        return socket.gethostbyname(peer)
    except OSError as error:
        raise Refusal(f"It finds no IPv4 address for the router {peer} ({error}). Check pgha_address.") from None


def _knock(address: str, port: int) -> Optional[bool]:
    """Whether something listens there. None if no host has the address."""
    try:
        socket.create_connection((address, port), 1).close()
    except OSError as error:
        return False if isinstance(error, ConnectionRefusedError) else None
    return True
