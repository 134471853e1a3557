"""Running watch, heal, and status for its metrics, under systemd."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from ..._decisions.shard import Refusal
from ..files import last_lines
from ..user import User
from .service import Service, unit_words, uses_systemd
from .templates import Templates
from .timer import Timer

_STATUS_SECONDS = 60
_HEAL_SECONDS = 20  # From the end of one run to the start of the next.


@dataclass(frozen=True)
class Bastion:
    user: str
    arguments: tuple[str, ...]
    command: str
    environment: dict[str, str]
    state: str
    dir: Optional[str] = None
    metrics_file: Optional[str] = None


def set_services(bastion: Bastion, templates: Templates, check_mode: bool) -> bool:
    """Returns whether anything differed."""
    running = bastion.state == "started"
    if not uses_systemd():
        raise Refusal("The services need systemd, and root. Set ansible_become: true.")
    user = User(bastion.user, "pgha_bastion_user")
    directory, program = bastion.dir or user.owner.pw_dir, shutil.which(bastion.command)
    environment = {"LC_ALL": "C.UTF-8", **bastion.environment}
    if running and program is None:
        raise Refusal(f"{bastion.command} is not found. Set pgha_bastion_command to the path of ansible-playbook.")
    if "\n" in directory or not Path(directory).is_dir():
        raise Refusal(f"{directory} is not a directory. Set pgha_bastion_dir.")
    assignments = unit_words([f"{name}={value}" for name, value in environment.items()]).replace("$$", "$")
    shared = (f"WorkingDirectory={directory.replace('%', '%%')}", f"Environment={assignments}")

    def service(playbook: str, restart: str, *more: str) -> Service:
        command = (str(program), *bastion.arguments, f"pgha.shard.{playbook}", *more)
        return Service(f"pgha-{playbook}", command, user, Path(os.devnull), playbook, settings=(restart, *shared))

    watch = service("watch", "RestartSec=1")
    status = service(
        "status", f"RestartSec={_STATUS_SECONDS}", "-e", json.dumps({"pgha_metrics_file": bastion.metrics_file})
    )
    if running:
        _rehearse(watch, directory, environment)
    changed = Timer(service("heal", "Restart=no"), _HEAL_SECONDS).set(running, templates, check_mode)
    for each, wanted in ((watch, running), (status, running and bool(bastion.metrics_file))):
        if wanted:
            changed |= each.ensure(templates, (), check_mode)
        elif each.unit.exists():
            changed = True
            each.remove(check_mode)
    return changed


def _rehearse(watch: Service, directory: str, environment: dict[str, str]) -> None:
    """A service that fails at every start would look installed, and protect nothing."""
    owner = watch.user.owner
    result = subprocess.run(
        [*watch.command, "--list-hosts"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        cwd=directory,
        env={"PATH": os.defpath, "HOME": owner.pw_dir, **environment},
        check=False,
        **watch.user.credentials(),
    )
    if result.returncode or "Could not match supplied host pattern" in result.stderr:
        raise Refusal(
            f"As {owner.pw_name}, watch would not run: {last_lines(result.stderr, 2)}. See pgha_bastion_arguments."
        )
