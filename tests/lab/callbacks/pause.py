"""Stalls a run before the task named in LAB_PAUSE_BEFORE, until the test lets it go on; and skews its clock."""

import os
import time
from pathlib import Path

from ansible.plugins.callback import CallbackBase

if _AHEAD := float(os.environ.get("LAB_CLOCK_AHEAD", "0")):
    time.time = lambda real=time.time: real() + _AHEAD


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "notification"
    CALLBACK_NAME = "pause"

    def v2_playbook_on_task_start(self, task, is_conditional):
        if task.name and task.name == os.environ.get("LAB_PAUSE_BEFORE"):
            flag = Path(os.environ["LAB_RUN_DIR"]) / "paused"
            flag.touch()
            while flag.exists():
                time.sleep(0.02)
