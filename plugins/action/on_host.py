"""The action of every host module."""

from __future__ import annotations

import contextlib
import importlib
import signal
from collections.abc import Iterator
from typing import Any

from ansible.errors import AnsibleConnectionFailure

from ..module_utils._host_module import HOST
from ..plugin_utils._action import Action

# A host whose disk hangs still answers SSH.
_SECONDS = {"member_fence": 15}


class ActionModule(Action):
    _requires_connection = True

    def perform(self) -> dict[str, Any]:
        module, given = self._task.action.rpartition(".")[2], self._task.args
        options = {**HOST, **importlib.import_module(f"..modules.{module}", __package__).OPTIONS}
        # Filled in here, so that passwords pass through no template and no registered result.
        known = self.read_member(given["name"]).values if given.get("name") in self.variables["hostvars"] else {}
        if known.get("follower"):
            known["exclude_slots"] = ["*"]  # It is never promoted, so nothing would advance its copies.
        defaults = {option: known[option] for option in options if known.get(option) is not None}
        with _deadline(_SECONDS.get(module, 0)):
            return {**self.execute_remotely(module, {**defaults, **given}), "name": given.get("name")}


@contextlib.contextmanager
def _deadline(seconds: int) -> Iterator[None]:
    """A task's own timeout cannot be forgiven by failed_when, and would end the play."""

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
