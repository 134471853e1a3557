"""Two histories that may both hold acknowledged commits. Only an operator chooses between those."""

from __future__ import annotations

from collections.abc import Callable, Collection

from ..lineage import branch_point, fork_point, has_own_branch, on_history
from ..logical.branches import doubted_from
from ..member_state import Contact, MemberState, MemberStates
from ..names import listed
from ..record import Phase, Record
from ..rules import UNMEETABLE_LIST, acks_in
from ..shard import Shard


def commits(primary: MemberState) -> bool:
    """By the list that it runs with, which an unfinished change may not have made the record's yet."""
    return primary.writable and sum(sender.acknowledges for sender in primary.senders) >= acks_in(primary.standby_list)


def strays(record: Record, seen: MemberStates) -> set[str]:
    """Members, not yet in teardown, that someone made a primary, or pointed at one that no run promoted."""
    return {
        name
        for name in (*record.replicas, *record.followers)
        if _is_ours(record, seen[name]) and (seen[name].writable or _on_foreign_timeline(name, record, seen))
    }


def rivals(record: Record, seen: MemberStates) -> set[str]:
    """Those of the strays, and of the members in teardown, that may have acknowledged what the shard lacks."""
    being_deposed = {rule.primary for rule in record.rules}
    revived = {name for name in record.kept_out if _is_ours(record, seen[name]) and seen[name].writable}
    suspects = strays(record, seen) | (revived - being_deposed)
    if seen[record.primary].standby and _on_foreign_timeline(record.primary, record, seen):
        suspects.add(record.primary)  # Someone promoted it by hand, and it has stepped down since.
    mute = {name for name in suspects if seen[name].writable and _is_mute(name, record, seen[name])}
    harmless = {seen[name].timelines[-1] for name in mute}
    mere_followers = {name for name in suspects if not (seen[name].writable or seen[name].promoted_by_hand)}
    return suspects - mute - {name for name in mere_followers if seen[name].timelines[-1] in harmless}


def twins_of(name: str, record: Record, seen: MemberStates) -> set[str]:
    """The members whose timeline may look the same as this one's, and yet come from another promotion."""
    last, standbys = seen[name].timelines[-1], {*record.replicas, *record.followers}
    marked = {each for each in seen if has_own_branch(each, record, seen)}
    by_hand = marked | {each for each in seen if each in standbys and seen[each].writable}
    alike = {each for each in seen if last in seen[each].timelines} - {name}
    # No record names the timeline of a promotion that has not settled.
    if last not in record.timelines and record.phase is not Phase.PROMOTE:
        # No run began this timeline, so those who were not promoted have followed one who was.
        return alike & by_hand if name in by_hand else set()
    if name in by_hand:
        return alike | {each for each in seen if not seen[each].ok}
    return {each for each in alike & marked if seen[each].timelines[-1] == last}


def contenders(record: Record, seen: MemberStates) -> set[str]:
    """Those that no pass may put out, since the recorded primary runs and commits nothing."""
    return set() if commits(seen[record.primary]) else strays(record, seen) | rivals(record, seen)


def should_contest(record: Record, seen: MemberStates) -> bool:
    """A freeze would keep the recorded primary from committing again beside a rival, which may go down meanwhile."""
    can_be_silenced = record.phase is not Phase.PROMOTE and all(rule.acks for rule in record.rules)
    return can_be_silenced and not commits(seen[record.primary]) and bool(rivals(record, seen))


def contested_record(shard: Shard, record: Record, seen: MemberStates) -> Record:
    """The slots are doubted now, since the second primary may be gone by the time that it is put out."""
    for name in sorted(rivals(record, seen)):
        if fork := branch_point(seen[name].timelines, record.timelines, promoted=name != record.primary):
            record = doubted_from(shard, record, seen, fork)
    return record.with_contest()


def still_following(shard: Shard, record: Record, seen: MemberStates) -> list[str]:
    """Not a standby that someone has pointed at the second primary, whose commits may wait for it."""
    upstream = shard.members[record.primary].endpoint
    return [name for name, member in seen.items() if member.standby and member.upstream == upstream]


def _is_ours(record: Record, member: MemberState) -> bool:
    return member.ok and member.system_id == record.system_id and not member.foreign_marker


def _on_foreign_timeline(name: str, record: Record, seen: MemberStates) -> bool:
    if has_own_branch(name, record, seen):
        return True
    timeline, primary = seen[name].timelines[-1], seen[record.primary]
    leading = primary.writable or record.phase is Phase.PROMOTE
    known = timeline in record.timelines or (leading and timeline in primary.timelines)
    return not (known or timeline.number <= record.abandoned_timeline or on_history(name, record, seen))


def _is_mute(name: str, record: Record, member: MemberState) -> bool:
    """Its commits have waited all along, by a list of ours, for a standby that it does not have."""
    as_promoted = member.standby_list == UNMEETABLE_LIST and not member.reconfigured
    as_deposed = name in record.kept_out and '"pgha_' in member.standby_list
    return (
        (as_promoted or as_deposed) and not member.hasty and not any(sender.acknowledges for sender in member.senders)
    )


def describe_branch(name: str, record: Record, member: MemberState) -> str:
    fork = fork_point(member, record.timelines)
    shared = fork and fork.timeline < member.position.timeline
    return f"{name} has WAL of its own{f' from {fork}' if shared else ''} up to {member.position}"


def describe_second_primary(shard: Shard, record: Record, seen: MemberStates, name: str) -> str:
    return (
        f"{name} runs as a second primary, beside {record.primary}. {describe_branch(name, record, seen[name])}. "
        f"The next pass fences it, and the shard then lacks any commit in that WAL. To do so now, and keep its data as "
        f"evidence: {shard.command('failover')}. To make it the primary instead, and "
        f"give up the commits of {record.primary}: {shard.declaring(name)}."
    )


def explain_rivalry(shard: Shard, record: Record, seen: MemberStates, names: Collection[str]) -> str:
    if not names:
        return _explain_unseen_rival(shard, record, seen)
    name = max(sorted(names), key=lambda each: (seen[each].writable, seen[each].position))
    role = "runs as a primary" if seen[name].writable else "has the WAL of a primary"
    if record.was_alone and not seen[record.primary].ok:
        return (
            f"{record.primary} cannot be reached, and was committing alone, while {name} {role} that no run promoted. "
            f"{describe_branch(name, record, seen[name])}. Each may have acknowledged commits that the other lacks. "
            f"Stop the clients of {name}, and save its new rows. To go on from {record.primary}, and keep the data of "
            f"{name} as evidence: {shard.starting_with(record.primary)}. To give up the commits that {record.primary} "
            f"made alone, and keep its data as evidence: {shard.declaring(name)}."
        )
    outlook = f"If {record.primary} commits again, a pass fences {name}."
    outlook = _frozen(shard, record, seen, names) if record.contested else outlook
    idle = "" if commits(seen[record.primary]) else " and commits nothing"
    text = (
        f"{record.primary} is the recorded primary{idle}, while {name} {role} that no run promoted. "
        f"{describe_branch(name, record, seen[name])}, and may have acknowledged commits in it. "
        f"{outlook}{_who_may_have_more(shard, record, seen, name)}"
    )
    loyal = [each for each in (record.primary, *record.replicas) if on_history(each, record, seen)]
    other = max((each for each in loyal if each not in names), key=lambda each: seen[each].position, default=None)
    fork = fork_point(seen[name], record.timelines)
    both_went_on = other and fork and seen[other].position > fork
    those, them = (f"the commits of {name}",) * 2 if both_went_on else ("those commits", "them")
    keep, give_up = [f"To keep {those}, and make {name} the primary: {shard.declaring(name)}."], []
    if other:
        go_on = f"go on from {other}, at {seen[other].position}"
        give_up.append(f"To give {them} up, and {go_on}: {shard.declaring(other)}.")
    if seen[record.primary].contact is Contact.DOWN:
        start = shard.starting_with(record.primary)
        give_up.append(f"To give {them} up, and start {record.primary} as the primary: {start}.")
    if not (other and fork and both_went_on):
        return " ".join([text, *keep, *give_up])
    # The promotion may be an old mistake, beside which the shard went on. The side that looks so comes first.
    cost = f"{other} has gone past that fork too, so choosing {name} may also give up acknowledged commits."
    has_failed_over = seen[other].position.timeline > fork.timeline
    shard_first = has_failed_over or seen[other].lsn > seen[name].lsn
    return " ".join([text, cost, *(give_up + keep if shard_first else keep + give_up)])


def _frozen(shard: Shard, record: Record, seen: MemberStates, known_rivals: Collection[str]) -> str:
    text = f"The replicas of {record.primary} are frozen until you choose."
    loose = {*silent_standbys(record, seen), *still_following(shard, record, seen)}
    missed = loose & set(record.target.ackers) - set(known_rivals)
    # Where no rival answers, one of those that are away is the rival.
    if len(missed) - (not known_rivals) < record.target.copies:
        return text
    return f"{text} But {record.primary} can commit with one that was away ({listed(missed)}), until a pass finds it."


def _explain_unseen_rival(shard: Shard, record: Record, seen: MemberStates) -> str:
    name = record.primary
    text = f"A member was promoted by hand, and may have acknowledged commits that {name} lacks."
    text += f" {_frozen(shard, record, seen, ())}"
    if (silent := silent_standbys(record, seen)) and shard.request.playbook != "start":
        text += f" {listed(silent)} cannot be reached. To start it, and then choose: {shard.command('start')}."
    go_on = shard.declaring(name) if seen[name].ok else shard.starting_with(name)
    text += f" To give those commits up, and go on from {name}: {go_on}."
    loyal = [each for each in record.replicas if seen[each].standby and on_history(each, record, seen)]
    if loyal and not seen[name].ok:
        best = max(loyal, key=lambda each: seen[each].position)
        text += f" To give them up, and go on from {best}, at {seen[best].position}: {shard.declaring(best)}."
    return text


def silent_standbys(record: Record, seen: MemberStates) -> list[str]:
    return [name for name in (*record.replicas, *record.followers) if not seen[name].ok]


def _who_may_have_more(shard: Shard, record: Record, seen: MemberStates, name: str) -> str:
    """A standby with an upstream has only followed the member that was promoted."""
    silent = silent_standbys(record, seen)
    if not (silent and seen[name].standby and seen[name].upstream):
        return ""
    text = f" {listed(silent)} cannot be reached, and may have more of them, so bring that back first"
    can_start = shard.request.playbook != "start" and any(seen[each].contact is Contact.DOWN for each in silent)
    return f"{text}: {shard.command('start')}." if can_start else f"{text}."


def may_have_been_promoted_since(record: Record, seen: MemberStates) -> bool:
    """The members answer at different moments, and the primary did so as a standby before it had this record."""
    primary = seen[record.primary]
    return record.phase is Phase.SETTLED and primary.standby and primary.record != record


def ahead_of_primary(record: Record, seen: MemberStates) -> set[str]:
    """Replicas that show the primary to have lost WAL, by having replayed more. It must be asked after them."""
    primary = seen[record.primary]

    def is_ahead(member: MemberState) -> bool:
        if member.timelines[-1] == primary.timelines[-1]:
            # Replay of a WAL switch jumps to the end of the segment, which the primary may still be filling with zeros.
            return member.replayed > max(primary.lsn, primary.reserved)
        return primary.timelines[-1] in member.timelines

    return _accusers(record, seen, is_ahead)


def jammed(record: Record, seen: MemberStates) -> set[str]:
    """Replicas that show the same once it has written past them: its next record does not continue their WAL."""
    timeline = seen[record.primary].timelines[-1:]
    return _accusers(record, seen, lambda member: member.jammed and member.timelines[-1:] == timeline)


def _accusers(record: Record, seen: MemberStates, disagrees: Callable[[MemberState], bool]) -> set[str]:
    """One that was restarted while the primary went on feeding another may itself be the one that strayed."""
    primary = seen[record.primary]
    if not primary.writable:
        return set()
    standbys = {name: seen[name] for name in record.replicas if seen[name].admitted and seen[name].standby}
    names = {
        name for name, member in standbys.items() if member.timelines[-1] in record.timelines and disagrees(member)
    }
    fed = any(member.message_age is not None for name, member in standbys.items() if name not in names)
    return {name for name in names if not fed or standbys[name].uptime > primary.uptime}


def explain_dispute(shard: Shard, record: Record, seen: MemberStates) -> str:
    """The ways out, once the primary is known to have lost WAL."""
    name = record.primary
    holders = [each for each in record.replicas if seen[each].standby and on_history(each, record, seen)]
    give_up = f"To give up what only the replicas have, and go on from {name}: {shard.declaring(name)}."
    if not holders:
        return f"Bring a replica back, and run {shard.command('status')}. {give_up}"
    best = max(holders, key=lambda each: seen[each].replayed)
    if seen[best].jammed:
        return (
            f"{name} has written over the last WAL of {listed(each for each in holders if seen[each].jammed)}, so a "
            f"promotion or a restart would destroy the rows that only they have. Save those first, with pg_dump on "
            f"{best}. {give_up}"
        )
    return (
        f"To keep the replicas' history, and give up what {name} has committed since it started: "
        f"{shard.declaring(best)}. {give_up}"
    )
