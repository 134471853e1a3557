"""Reports in the text format of Prometheus, for node_exporter's textfile collector."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from ..module_utils._decisions.logical.health import READY
from ..module_utils._decisions.member_state import Contact
from ..module_utils._decisions.report.report import Report
from ..module_utils._decisions.verdict import Verdict
from ..module_utils._steps.state import ShardRun
from ._rendering import report_of

_HELP = {
    "shard_checked_timestamp_seconds": "When the shard was examined.",
    "shard_info": "Its verdict and its primary.",
    "shard_healthy": "1 if nothing is wrong with it.",
    "shard_can_fail_over": "1 if its primary could be replaced now.",
    "shard_watchers": "How many watches are connected to it.",
    "member_up": "1 if the member answers.",
    "member_denied": "1 if the member turns the controller away.",
    "member_lag_bytes": "How far its replay is behind the primary.",
    "site_lag_seconds": "How far the site is behind the primary.",
    "slot_served": "1 unless the logical slot is unverified or lost, or its consumer is ahead.",
    "slot_ready": "1 if the member's copy of the logical slot is ready.",
    "slot_wal_bytes": "The WAL that the logical slot holds.",
}
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n"})


def as_metrics(states: Iterable[ShardRun], now: float) -> str:
    lines = defaultdict(list)
    for state in states:
        for metric, labels, value in _samples(report_of(state), now):
            pairs = (
                f'{key}="{text.translate(_ESCAPES)}"' for key, text in {"shard": state.shard.name, **labels}.items()
            )
            lines[metric].append(f"pgha_{metric}{{{','.join(pairs)}}} {round(value, 3)}\n")
    return "".join(
        f"# HELP pgha_{metric} {_HELP[metric]}\n# TYPE pgha_{metric} gauge\n{''.join(samples)}"
        for metric, samples in lines.items()
    )


def _samples(report: Report, now: float) -> Iterator[tuple[str, dict[str, str], float]]:
    yield "shard_checked_timestamp_seconds", {}, int(now)
    yield "shard_info", {"verdict": report.verdict.value, "primary": report.primary or ""}, 1
    yield "shard_healthy", {}, report.verdict is Verdict.HEALTHY
    yield "shard_can_fail_over", {}, report.can_fail_over
    if report.watchers is not None:
        yield "shard_watchers", {}, report.watchers
    for name, member in report.members.items():
        yield "member_up", {"member": name}, member.state not in {contact.value for contact in Contact}
        yield "member_denied", {"member": name}, member.state == Contact.DENIED.value
        if member.lag_bytes is not None:
            yield "member_lag_bytes", {"member": name}, member.lag_bytes
    for site, lag in report.site_lag_seconds.items():
        if lag is not None:
            yield "site_lag_seconds", {"site": site}, lag
    for name, slot in report.slots.items():
        yield "slot_served", {"slot": name}, slot.state == "served"
        yield "slot_wal_bytes", {"slot": name}, slot.wal_bytes or 0
        for holder, readiness in slot.members.items():
            yield "slot_ready", {"slot": name, "member": holder}, readiness == READY
