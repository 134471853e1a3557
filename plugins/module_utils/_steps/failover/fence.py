"""Keeping members in teardown out: by SQL where they answer, and on disk where they do not."""

from __future__ import annotations

from ..._decisions.failover.disputes import describe_branch, rivals
from ..._decisions.failover.upkeep import to_fence
from ..._decisions.host_work import Group, Order
from ..._decisions.logical.verification import to_examine
from ..._decisions.names import listed
from ..._decisions.record import Record
from ..._decisions.verdict import Verdict
from ..context import Context, describe


def fence(ctx: Context, record: Record) -> None:
    """Needs no claim. A member refuses if it has promised a later ballot than the record that keeps it out."""
    seen = ctx.latest_states()
    # Until its primary runs, a record may yet be superseded by one that never deposed anyone.
    if not (seen[record.primary].writable and seen[record.primary].record == record):
        return
    names = [name for name in to_fence(record, seen) if (seen[name].promise or record.ballot) <= record.ballot]
    done, errors = ctx.each(names, lambda name: ctx.servers[name].fence(record))
    if done:
        ctx.did(f"Fenced {listed(done)}.")
    # The old primary of a synchronous shard has WAL of its own too, and has acknowledged none of it.
    branched = rivals(record, seen) | {name for name in done if seen[name].timelines[-1] not in record.timelines}
    for name in sorted(branched & set(done) - set(ctx.state.outcomes)):
        why = f"{describe_branch(name, record, seen[name])}. The shard lacks any commit in it."
        ctx.state.outcomes[name] = why
        ctx.say(why)
    if errors:
        ctx.say(f"Could not fence ({describe(errors)}).")


def send_to_fence(ctx: Context) -> None:
    """The hosts whose server could still start writable, for all this run can see."""
    record, report = ctx.state.attempt.record, ctx.state.report
    if not (record and report) or record.disputed or record.absent_from(ctx.shard):
        return
    members = report.members
    if members[record.primary].state == "writable" and report.verdict not in (Verdict.REFUSED, Verdict.REPLACED):
        loose = [
            name
            for name in record.kept_out
            if not record.is_witness(name) and (members[name].timeline is None or members[name].state == "writable")
        ]
        forks = to_examine(record, ctx.look_again([record.primary])[record.primary]) if record.slots else {}
        orders = {name: Order(record=record, fork=forks.get(name)) for name in sorted({*loose, *forks})}
        ctx.state.send(Group.TEARDOWN, orders)
