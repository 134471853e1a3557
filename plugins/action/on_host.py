"""The action of every module for a member's host."""

from __future__ import annotations

import contextlib
import math
import signal
from collections.abc import Iterator
from typing import Any

from ansible.errors import AnsibleConnectionFailure

from ..module_utils._codec import to_plain
from ..module_utils._decisions.shard import Refusal
from ..module_utils._steps.hosts import note_result, order_for
from ..plugin_utils import _store, _templates
from ..plugin_utils._inventory import LENIENT_PLAYBOOKS
from ..plugin_utils._remote import RemoteAction

_RECONNECT_SECONDS = 120
_DEADLINES = {"fenced": 15, "ailing": 30}  # A host whose disk hangs still answers SSH.
_HEAL_SECONDS = 20  # Heal leaves a longer job to itself, so that the next heal is not kept from other members.
# A witness is a small server, so of a shard's settings it takes only those for reaching it.
_WITNESS_SETTINGS = ("ssl", "listen_addresses", "unix_socket_")
# These are for hosts that may be dead. They neither hold the run up for long nor fail it.
_BEST_EFFORT = ("fenced", "retired")


class ActionModule(RemoteAction):
    _requires_connection = True

    def perform(self) -> dict[str, Any]:
        given, run = self._task.args, _store.current()
        name, state = given["name"], given.get("state")
        number = run.shard_of[name]
        self.prepare_connection(impatient=state in (*_BEST_EFFORT, *_DEADLINES))
        try:
            arguments = self._arguments(name, run.playbook, to_plain(order_for(_store.load(number), name)))
            with _deadline(_DEADLINES.get(state, 0)):
                result = self.execute({**arguments, **given})
        except Refusal as error:
            result = {"failed": True, "msg": str(error)}
        seconds = _HEAL_SECONDS if run.playbook == "heal" else math.inf
        result = self.follow(
            result, lambda job: {**arguments, **given, "job": job}, f"{name}: ", _RECONNECT_SECONDS, seconds
        )
        may_fail = state in _BEST_EFFORT or (state == "ailing" and result.get("unreached"))
        with _store.locked():
            shard = _store.load(number)
            note_result(shard, name, result, essential=not may_fail)
            _store.save(run, [number], [shard])
        result = {key: value for key, value in result.items() if key not in ("facts", "health", "leftovers")}
        if result.get("findings") and run.playbook == "rehearse":
            return {**result, "failed": True, "msg": " ".join(result.pop("findings"))}
        return result

    def _arguments(self, name: str, playbook: str, order: dict[str, Any]) -> dict[str, Any]:
        """Filled in here, so that passwords pass through no template and no registered result."""
        values = {**self.read_member(name, lenient=playbook in LENIENT_PLAYBOOKS).values, **order}
        passwords = {role: values.pop(f"{role}_password") for role in ("admin", "replication")}
        if values["follower"]:
            values["exclude_slots"] = ["*"]  # It is never promoted, so nothing would advance its copies.
        if values["witness"]:
            own = {key: value for key, value in values["settings"].items() if key.startswith(_WITNESS_SETTINGS)}
            values.update(settings=own, primary=None)
        if self.module_name == "member_guard":
            gate = _templates.render(self, name, values["templates_dir"], "guard_gate.conf.j2")
            values["templates"] = {
                "gate": gate,
                **_templates.units(self, name, values["templates_dir"], "guard", "checks"),
            }
        elif self._task.args.get("state") == "patroni_paused":
            values["templates"] = _templates.units(self, name, values["templates_dir"], "server")
        hookless = {key: value for key, value in values.items() if not key.endswith("_hook")}
        return {"values": hookless, "passwords": {role: str(text or "") for role, text in passwords.items()}}


@contextlib.contextmanager
def _deadline(seconds: int) -> Iterator[None]:
    """A task's own timeout would end the action before it has noted the failure."""

    def expire(*_frame: object) -> None:
        raise AnsibleConnectionFailure(f"no answer within {seconds} s")

    if not seconds:
        yield
        return
    before = signal.signal(signal.SIGALRM, expire)
    signal.alarm(seconds)
    try:
        yield
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, before)
