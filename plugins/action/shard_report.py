"""The shard_report module: it prints and writes on the controller."""

from __future__ import annotations

import time
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.utils.display import Display

from ..module_utils._steps.state import ShardRun
from ..plugin_utils import _store
from ..plugin_utils._action import Action
from ..plugin_utils._metrics import as_metrics
from ..plugin_utils._rendering import is_healthy, one_line, render, report_of, standing, total
from ..plugin_utils._report_file import as_document, publish, write_report
from ..plugin_utils._variables import PLAYBOOKS

_FAILURES_NAMED = 10


class ActionModule(Action):
    def perform(self) -> dict[str, Any]:
        run = _store.current()
        states = [_store.load(number) for number in run.everything]
        _store.close()
        failing = [state for state in states if not self._succeeded(state, run.playbook)]
        self._print(states, {state.shard.name for state in failing}, run.playbook)
        document = as_document(states)
        write_report(run.report_file, document)
        if run.metrics_file:
            publish("pgha_metrics_file", Path(run.metrics_file), as_metrics(states, time.time()))
        named = ", ".join(f"{state.shard.name} ({standing(state)})" for state in failing[:_FAILURES_NAMED])
        more = f", and {len(failing) - _FAILURES_NAMED} more" if len(failing) > _FAILURES_NAMED else ""
        # Ansible drops the statistics of a task that fails, so failing the run is left to the next one.
        stats = {"data": {"pgha": document}, "per_host": False, "aggregate": False}
        return {"changed": False, "failure": f"See above for {named}{more}." if failing else "", "ansible_stats": stats}

    def _print(self, states: list[ShardRun], failing: set[str], playbook: str) -> None:
        """Trouble comes last, where the eye is."""
        verbose, fleet = bool(Display().verbosity), len(states) > 1
        states = sorted(states, key=lambda state: (state.shard.name in failing, not is_healthy(state)))
        for state in states:
            asked = state.changes or state.outcomes or state.shard.request.candidate
            routine = playbook in ("failover", "watch", "heal") or (
                fleet and (playbook != "setup" or not report_of(state).notes)
            )
            if is_healthy(state) and routine and not (asked or verbose):
                Display().display(one_line(state))
                continue
            colour = None if is_healthy(state) else constants.COLOR_CHANGED
            Display().display(
                "\n" * fleet + render(state, verbose), constants.COLOR_ERROR if state.shard.name in failing else colour
            )
        if fleet:
            Display().display(f"\n{total(states)}")

    def _succeeded(self, state: ShardRun, playbook: str) -> bool:
        accepts = PLAYBOOKS[playbook].accepts
        if state.failures or accepts is None:
            return not (state.failures or state.excluded)
        # In check mode, work that would be done counts as done.
        would = self._task.check_mode and state.changes and (not state.excluded or state.shard.request.declare_primary)
        return bool(would) or report_of(state).verdict in accepts
