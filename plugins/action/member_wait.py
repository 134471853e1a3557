"""Waits for a host's job in short calls, so that it can show progress and outlast a dropped connection."""

from __future__ import annotations

import time
from typing import Any

from ansible.utils.display import Display

from .on_host import ActionModule as OnHost

_RECONNECT_SECONDS = 120


class ActionModule(OnHost):
    def perform(self) -> dict[str, Any]:
        heard = time.monotonic()
        while True:
            result = super().perform()
            if result.get("finished") is False:
                heard = time.monotonic()
                Display().display(f"{result['name']}: {result['progress']}")
            elif result.get("unreached") and time.monotonic() - heard < _RECONNECT_SECONDS:
                Display().display(f"{result['name']}: {result['msg']} Its work goes on; trying again.")
                time.sleep(2)
            else:
                return result
