"""Installing a router: the agent, and for each shard a proxy of its own that shares no file with the user's."""

from __future__ import annotations

import json
import os
import pwd
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Optional

from ..._codec import from_plain, to_plain
from ..._daemons import pgbouncer, router_agent
from ..._daemons.proxy import SHARD_FILE, Instance, ProxyOptions, RoutedShard
from ..._decisions.names import short_name
from ..._decisions.shard import Refusal
from ..._steps.member import MemberError
from ..files import last_lines, put, read_text, remove
from ..user import User
from . import program, selinux, vip
from .ports import check_free
from .service import Service, uses_systemd
from .templates import Templates

_START_SECONDS = 10.0
_LONGEST_DIRECTORY = 64  # A socket's path has 107 bytes, and a shard's directory and socket take the rest.


class RouterHost(User):
    def __init__(
        self,
        name: str,
        kind: str,
        user: Optional[str],
        directory: Optional[str],
        templates: Templates,
        check_mode: bool,
    ) -> None:
        # Debian's PgBouncer has no user of its own.
        packaged = kind if any(entry.pw_name == kind for entry in pwd.getpwall()) else "postgres"
        self._binary = shutil.which(kind, path=f"{os.environ.get('PATH', '')}:/usr/sbin:/usr/bin")
        if self._binary is None:
            raise Refusal(f"{kind} is not installed. Run pgha.shard.install.")
        super().__init__(user or (pwd.getpwuid(os.getuid()).pw_name if os.getuid() else packaged), "pgha_router_user")
        self._name, self._check_mode = f"pgha-router-{short_name(name)}", check_mode
        self._home = Path(directory or Path(self.owner.pw_dir if os.getuid() else "/var/lib", self._name))
        if not re.fullmatch(rf"[\w./-]{{1,{_LONGEST_DIRECTORY}}}", str(self._home), re.ASCII):
            raise Refusal(f"pgha_router_dir must have at most {_LONGEST_DIRECTORY} letters, digits and ./_- in it.")
        self._program = program.pack(router_agent.main)
        self._agent = Service(self._name, program.command(self._home), self, self._home / "log", "agent")
        self._kind, self._templates, self._settings = kind, templates, Service.settings
        if kind == "pgbouncer":
            said = subprocess.run([self._binary, "--version"], capture_output=True, text=True, check=False)
            if said.returncode:
                raise Refusal(f"pgbouncer failed: {last_lines(said.stderr)}")
            self._settings += pgbouncer.unit_settings(said.stdout)

    def configure(self, wanted: Iterable[tuple[RoutedShard, ProxyOptions]], unwanted: Iterable[str]) -> bool:
        """Other shards stay as they are, and one that fails stops no other. Returns whether anything differed."""
        changed, failures, before = False, [], self._routed()
        for name in unwanted:
            changed |= self._remove(self._home / short_name(name))
        for shard, options in wanted:
            try:
                changed |= self._configure(shard, options)
            except Refusal as refusal:
                failures.append(f"For {shard.name}: {refusal}")
        if routed := self._routed():
            rewritten = put(self._home / program.NAME, self._program, self._check_mode)
            changed |= (
                self._agent.ensure(self._templates, [self._home / program.NAME, *routed], self._check_mode) or rewritten
            )
        elif before:
            self._agent.remove(self._check_mode)
        if failures:
            raise Refusal(" ".join(failures))
        return changed

    def share_address(self, wanted: vip.Wanted) -> bool:
        """Once the proxies listen."""
        address = vip.SharedAddress(self._name, self, self._home, self._templates, self._check_mode)
        ports = [json.loads(read_text(path))["write_port"] for path in self._routed()]
        return address.hold(wanted.vip, wanted.vip_peers, ports) if wanted.vip and ports else address.give_up()

    def _routed(self) -> list[Path]:
        return sorted(self._home.glob(f"*/{SHARD_FILE}"))

    def _configure(self, shard: RoutedShard, options: ProxyOptions) -> bool:
        directory = self._home / short_name(shard.name)
        proxy = router_agent.PROXIES[shard.kind](shard, directory)
        instances, present = proxy.instances(options), self._present(directory)
        own_ports = {
            port for name, each in present.items() if self._service(directory, name, each).pid() for port in each.ports
        }
        for port in {port for instance in instances.values() for port in instance.ports} - own_ports:
            check_free(options.listen, port)
        if not self._check_mode:
            self.make_directory(self._home)
            self.make_directory(directory)
        if shard.kind == "haproxy":
            self._check_haproxy(instances["haproxy"])
        if shard.kind == "haproxy" and uses_systemd():
            with self.as_root():
                selinux.check_haproxy(self._home, directory)
        for name in set(present) - set(instances):
            self._service(directory, name, present[name]).remove(self._check_mode)
        changed = put(directory / SHARD_FILE, json.dumps(to_plain(shard)), self._check_mode)
        services = {name: self._service(directory, name, instance) for name, instance in instances.items()}
        for name, instance in instances.items():
            restart, reload = (
                [path for path, text in files.items() if put(path, text, self._check_mode)]
                for files in (instance.files, instance.reloadable)
            )
            started = services[name].ensure(self._templates, list(instance.files), self._check_mode)
            if reload and not (started or self._check_mode):
                services[name].signal(signal.SIGHUP)
            changed |= started or bool(restart or reload)
        deadline = time.monotonic() + _START_SECONDS
        while changed and not self._check_mode:
            try:
                proxy.check()
                break
            except (OSError, MemberError):
                if time.monotonic() > deadline:
                    said = "; ".join(service.last_words() for service in services.values())
                    raise Refusal(f"{shard.kind} does not start ({said}).") from None
                time.sleep(0.02)
        return changed

    def _check_haproxy(self, instance: Instance) -> None:
        """Before a restart, since the template may be the user's."""
        ((path, text),) = instance.files.items()
        if text == read_text(path):
            return
        with tempfile.NamedTemporaryFile("w", suffix=".cfg") as file:
            print(text, file=file, flush=True)
            with self.as_root():
                command = [str(self._binary), "-c", "-f", file.name]
                said = subprocess.run(
                    command, cwd="/", capture_output=True, text=True, check=False, **self.credentials()
                )
        if said.returncode:
            alerts = " ".join(re.findall(r"\[ALERT\].*?: (.*)", said.stderr)[:1]).replace(file.name, path.name)
            raise Refusal(f"HAProxy rejects the file from haproxy.cfg.j2, so it was left as it is: {alerts}")

    def _remove(self, directory: Path) -> bool:
        for name, instance in self._present(directory).items():
            self._service(directory, name, instance).remove(self._check_mode)
        if (existed := directory.exists()) and not self._check_mode:
            remove(directory)
        return existed

    def _present(self, directory: Path) -> dict[str, Instance]:
        """As an earlier run set them up. Only their ports and arguments are right."""
        if not (text := read_text(directory / SHARD_FILE)):
            return {}
        shard = from_plain(RoutedShard, json.loads(text))
        return router_agent.PROXIES[shard.kind](shard, directory).instances(ProxyOptions("", Templates({})))

    def _service(self, directory: Path, name: str, instance: Instance) -> Service:
        command, log = (str(self._binary), *instance.arguments), directory / f"{name}.log"
        unit = f"{self._name}-{directory.name}-{name}"
        return Service(unit, command, self, log, self._kind, before=instance.before, settings=self._settings)
