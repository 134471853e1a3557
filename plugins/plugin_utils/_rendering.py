"""Reports for people."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime, timezone
from typing import Optional

from ..module_utils._decisions.logical.health import SlotReport
from ..module_utils._decisions.names import listed
from ..module_utils._decisions.record import Event
from ..module_utils._decisions.report.report import MemberReport, Report
from ..module_utils._decisions.verdict import Verdict
from ..module_utils._steps.state import ShardRun

_COLUMNS = ("member", "role", "state", "site", "zone", "acker", "timeline", "lag", "upstream")
_SLOT_COLUMNS = ("logical slot", "database", "state", "WAL held", "member", "copy")
_HEALTHY_LINES = 12  # With Ansible's own, a healthy status fits a terminal of 25 lines.
_COMMAND = re.compile(r"`(ansible-playbook .*?pgha\.shard\.(\w+) .*?)`")
# A full stop ends a sentence unless it is in a command or in brackets.
_SENTENCE = re.compile(r"(?:`[^`]*`|\([^()]*\)|\.(?! )|[^.])+\.?")


def report_of(state: ShardRun) -> Report:
    return state.report or Report(Verdict.UNFINISHED, "The run ended before it had a verdict.")


def problems_of(state: ShardRun) -> list[str]:
    """A host's failure says what to do about it, and the usual advice may be the command that has just failed."""
    usual = tuple(f"{name} is in teardown. Run" for name, failure in state.failures.items() if "`" in failure)
    found = (problem for problem in report_of(state).problems if not problem.startswith(usual))
    return [*(f"{name}: {failure}" for name, failure in state.failures.items()), *found]


def standing(state: ShardRun) -> str:
    """A shard can be well, and the run's work on it have failed."""
    verdict = report_of(state).verdict
    if state.failures and verdict is Verdict.HEALTHY:
        return f"failed on {listed(state.failures)}"
    return verdict.value.replace("_", " ")


def unprotected(state: ShardRun) -> str:
    return f"{state.shard.name} is not protected by this run. {report_of(state).reason}"


def is_healthy(state: ShardRun) -> bool:
    return report_of(state).verdict is Verdict.HEALTHY and not state.failures


def one_line(state: ShardRun) -> str:
    report = report_of(state)
    notes = f" -v has {len(report.notes)} more note{'s' * (len(report.notes) > 1)}." if report.notes else ""
    reason = " ".join([report.reason, *_site_lags(report)])
    return f"{state.shard.name}: healthy, with {report.primary} as the primary. {reason}{notes}"


def render(state: ShardRun, verbose: bool) -> str:
    report, name = report_of(state), state.shard.name
    members = _members(report) if report.members else []
    slot_rows = [row for item in report.slots.items() for row in _slot_rows(*item)]
    slots = _table([_SLOT_COLUMNS, *slot_rows]) if slot_rows else []
    outcomes = [f"  {line}" for line in _site_lags(report)]
    outcomes += [f"  {member}: {outcome}" for member, outcome in state.outcomes.items()]
    history = [_event(event) for event in (report.history if verbose else report.history[-1:])]
    about = [f"  {note}" for note in report.about]
    notes = [line for note in report.notes for line in _paragraph(note, "  ")]
    if is_healthy(state):
        parts = [[f"{name}: healthy. {report.reason}"], members, slots, outcomes + notes + about + history]
        while not verbose and sum(map(len, parts)) > _HEALTHY_LINES and (members or slots):
            max(members, slots, key=len).clear()
            parts[0][1:] = ["  -v has every table."]
    else:
        reason = [line for sentence in _SENTENCE.findall(report.reason) for line in _paragraph(sentence.strip(), "  ")]
        problems = [line for problem in problems_of(state) for line in _paragraph(problem, "  ! ")]
        background = about + history if verbose else []
        parts = [[f"{name}: {standing(state)}."], members, slots, background + outcomes + notes + reason + problems]
    return "\n\n".join("\n".join(part) for part in parts if part)


def total(states: Sequence[ShardRun]) -> str:
    counts = Counter("failed" if standing(state).startswith("failed on") else standing(state) for state in states)
    return f"{len(states)} shards: {', '.join(f'{count} {what}' for what, count in counts.items())}."


def _paragraph(text: str, lead: str) -> Iterator[str]:
    """Each command gets a line of its own, so that it can be copied."""
    rest = ""
    for sentence in map(str.strip, _SENTENCE.findall(text)):
        commands = [found[1] for found in _COMMAND.finditer(sentence)]
        if not commands:
            rest += f"{sentence} "
            continue
        words = _COMMAND.sub(r"\2", re.sub(r": `ansible-playbook [^`]*`\.?$", "", sentence))
        yield f"{lead}{rest}{words.rstrip('.')}:"
        yield from (f"      {command}" for command in commands)
        rest, lead = "", " " * len(lead)
    if rest:
        yield f"{lead}{rest.rstrip()}"


def _event(event: Event) -> str:
    when = datetime.fromtimestamp(event.at, timezone.utc).strftime("%Y-%m-%d %H:%M:%SZ")
    move = f"{event.old_primary} -> {event.new_primary}" if event.old_primary else event.new_primary
    return f"  {when} {event.kind}, {move}, by {event.by}: {event.why}"


def _site_lags(report: Report) -> list[str]:
    return [
        f"The lag of site {site} cannot be measured." if lag is None else f"Site {site} is {lag:.1f} s behind."
        for site, lag in report.site_lag_seconds.items()
    ]


def _members(report: Report) -> list[str]:
    rows = [_COLUMNS, *(_row(*item) for item in report.members.items())]
    unused = () if any(member.site for member in report.members.values()) else ("site",)
    return _table([tuple(cell for cell, column in zip(row, _COLUMNS) if column not in unused) for row in rows])


def _row(name: str, member: MemberReport) -> tuple[str, ...]:
    acker = "yes" if member.acker else None
    cells = (member.site, member.zone, acker, member.timeline, _size(member.lag_bytes), member.upstream)
    return (name, member.role, member.state, *("-" if cell is None else str(cell) for cell in cells))


def _slot_rows(name: str, slot: SlotReport) -> list[tuple[str, ...]]:
    lead = (name, slot.database, slot.state, _size(slot.wal_bytes) or "-")
    copies = list(slot.members.items()) or [("-", "-")]
    return [(*(("",) * len(lead) if index else lead), *copy) for index, copy in enumerate(copies)]


def _size(count: Optional[int]) -> Optional[str]:
    if count is None:
        return None
    unit = min(3, max(0, count.bit_length() - 1) // 10)
    return f"{count >> 10 * unit} {('B', 'kB', 'MB', 'GB')[unit]}"


def _table(rows: list[tuple[str, ...]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
