"""Reading what a loop over hosts registered."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any


def split_results(results: Iterable[dict[str, Any]]) -> tuple[dict[str, dict[str, Any]], dict[str, str]]:
    """By member: the results of those that succeeded, and why the others did not."""
    done, failed = {}, {}
    for result in results:
        name = result["item"]["name"]
        if result.get("done"):
            done[name] = result
        elif not result.get("skipped"):
            lines = str(result.get("module_stderr") or result.get("msg") or "It failed.").strip().splitlines()
            failed[name] = lines[-1]
    return done, failed
