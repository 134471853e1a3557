"""The shard_report module: it prints and writes on the controller."""

from __future__ import annotations

import time
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.utils.display import Display

from ..module_utils._decisions.verdict import MANAGED, SERVING, Verdict
from ..module_utils._shard_module import SHARDS_OPTION, load_passes
from ..module_utils._steps.state import Pass
from ..plugin_utils._action import Action
from ..plugin_utils._metrics import as_metrics
from ..plugin_utils._rendering import as_document, publish, render, report_of, write_report

_ACCEPTED = {
    "healthy": {Verdict.HEALTHY},
    "managed": MANAGED,
    "serving": SERVING,
    "done": set(Verdict),
}
_SPEC = {
    **SHARDS_OPTION,
    "require": {"type": "str", "choices": list(_ACCEPTED), "required": True},
    "report_file": {"type": "path"},
    "metrics_file": {"type": "path"},
}


class ActionModule(Action):
    def perform(self) -> dict[str, Any]:
        params = self.validated(_SPEC)
        passes, require = load_passes(params["shards"]), params["require"]
        failing = []
        for state in passes:
            well = report_of(state).verdict is Verdict.HEALTHY
            colour = None if well else constants.COLOR_CHANGED
            if not self._passes(state, require):
                failing.append(f"{state.shard.name} ({report_of(state).verdict.value})")
                colour = constants.COLOR_ERROR
            remarkable = not well or state.changes or state.shard.request.candidate
            Display().display(render(state, detailed=require != "serving" or bool(remarkable)), colour)
        document = as_document(passes)
        write_report(params["report_file"], document)
        if params["metrics_file"]:
            publish("pgha_metrics_file", Path(params["metrics_file"]), as_metrics(passes, time.time()))
        # Ansible drops the statistics of a task that fails, so failing the run is left to the next one.
        stats = {"data": {"pgha": document}, "per_host": False, "aggregate": False}
        return {"changed": False, "failing": failing, "ansible_stats": stats}

    def _passes(self, state: Pass, require: str) -> bool:
        if state.failures or (state.excluded and require == "done"):
            return False
        # In check mode, work that would be done counts as done.
        would = self._task.check_mode and state.changes and (not state.excluded or state.shard.request.declare_primary)
        return bool(would) or report_of(state).verdict in _ACCEPTED[require]
