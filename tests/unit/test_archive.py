"""What a new primary owes the archive, and what is noted about it."""

from dataclasses import replace

import pytest
from ansible_collections.pgha.shard.plugins.module_utils._decisions.archive.backlog import (
    MOST_SEGMENTS,
    NOTE_STRIDE,
    Plan,
    backlog,
    first_owed,
    name_in_archive,
    plan,
)
from ansible_collections.pgha.shard.plugins.module_utils._decisions.archive.note import (
    ArchiveNote,
    Archiving,
    Cause,
    Gap,
    Outcome,
)
from ansible_collections.pgha.shard.plugins.module_utils._decisions.member_state import MemberState
from ansible_collections.pgha.shard.plugins.module_utils._decisions.record import Ballot, Timeline
from ansible_collections.pgha.shard.plugins.module_utils._decisions.segments import segment_number
from ansible_collections.pgha.shard.plugins.module_utils._postgres import stored
from ansible_collections.pgha.shard.plugins.module_utils._postgres.archive_state import read_note
from hypothesis import given
from hypothesis import strategies as st

from fixtures import record

SIZE = 1 << 24
ONE, TWO, THREE = Timeline(1, 0), Timeline(2, 10 * SIZE + 5), Timeline(3, 12 * SIZE)
GAP = Gap(Cause.LACKING, "x", "y")
FORMAT_1 = (
    '{"timeline":{"number":1,"began":0},"owed":7,"gaps":[{"cause":"lacking","first":"x","last":"y"}],'
    '"serial":3,"guessed":false,"format":1}'
)


def name(timeline, number):
    return f"{timeline:08X}{number:016X}"


def planned(timelines, note, promoted=False, backup_taken=False, peers=None, **primary):
    member = MemberState(timelines=timelines, marked=True, promise=Ballot(1, "r"), record=record())
    standby = replace(member, standby=True, archive=peers or Archiving(on=True, note=note))
    here = Archiving(**{"on": True, "readable": True, "note": note, "owed": 20, "oldest": 5, **primary})
    return plan(record(), {"p": replace(member, archive=here), "a": standby, "b": standby}, promoted, backup_taken)


@given(st.integers(0, 1 << 30), st.sampled_from([1 << 20, SIZE, 1 << 30]))
def test_a_segment_name_gives_its_number_back(number, size):
    assert segment_number(name_in_archive((ONE,), number, size), size) == number


@pytest.mark.parametrize(
    ("note", "timelines", "names"),
    [
        (ArchiveNote(ONE, 8), (ONE, TWO), ["00000002.history", name(1, 8), name(1, 9)]),
        (ArchiveNote(ONE, 15), (ONE, TWO), ["00000002.history"]),
        (
            ArchiveNote(ONE, 9),
            (ONE, TWO, THREE),
            ["00000002.history", "00000003.history", name(1, 9), name(2, 10), name(2, 11)],
        ),
        # The first primary archived past the fork, which says nothing of the second one's segments.
        (ArchiveNote(ONE, 15), (ONE, TWO, THREE), ["00000002.history", "00000003.history", name(2, 10), name(2, 11)]),
        (ArchiveNote(TWO, 15), (ONE, THREE), ["00000003.history", name(1, 10), name(1, 11)]),
    ],
)
def test_the_backlog_is_what_a_restore_would_ask_for(note, timelines, names):
    assert list(backlog(note, timelines, SIZE).names) == names


def test_only_whole_segments_of_its_own_timeline_tell_where_an_archiver_is():
    marks = [f"{name(1, 30)}.done", f"{name(2, 11)}.done", f"{name(2, 14)}.00000028.backup.done"]
    assert first_owed(marks, 2, SIZE) == 12
    assert first_owed([*marks, f"{name(2, 10)}.ready"], 2, SIZE) == 10
    assert first_owed(marks, 3, SIZE) is None


def test_a_shard_that_does_not_archive_gets_no_note():
    assert planned((ONE, TWO), None, promoted=True, peers=Archiving(), on=False) == Plan()


def test_the_position_is_noted_less_often_where_the_archive_can_be_asked():
    note = ArchiveNote(ONE, 19)
    assert planned((ONE,), note).tell == ()
    assert planned((ONE,), note, readable=False).note.owed == 20
    assert planned((ONE,), note, owed=19 + NOTE_STRIDE).tell == ("p", "a", "b")


def test_the_note_stays_where_it_is_until_the_new_primary_has_caught_up():
    note = ArchiveNote(ONE, 8, (GAP,))
    assert planned((ONE, TWO), note) == Plan(note, catch_up=True)
    assert planned((ONE, TWO), note, catching_up=True) == Plan(note)
    after = planned((ONE, TWO), note, outcome=Outcome((name(1, 8), f"{name(1, 10)}.partial"))).note
    assert after == ArchiveNote(TWO, 20, (GAP, Gap(Cause.LACKING, name(1, 8), name(1, 8))), 1)
    assert after.order > note.order


@pytest.mark.parametrize(
    ("timelines", "overlapped", "gap"),
    [((ONE, TWO), True, False), ((ONE, TWO), False, True), ((ONE, TWO, THREE), True, True)],
)
def test_without_a_note_the_archive_must_join_up_with_what_the_member_has(timelines, overlapped, gap):
    guess = planned((ONE, TWO), None, promoted=True).note
    assert guess == ArchiveNote(ONE, 4, guessed=True) and guess.order < ArchiveNote(ONE, 1).order
    gaps = planned(timelines, guess, outcome=Outcome((name(1, 4),), overlapped)).note.gaps
    assert gaps == ((Gap(Cause.LACKING, "", name(1, 4)),) if gap else ())


def test_what_is_too_old_to_go_through_is_a_gap():
    late = Timeline(2, (MOST_SEGMENTS + 9) * SIZE)
    gaps = planned((ONE, late), ArchiveNote(ONE, 3), outcome=Outcome()).note.gaps
    assert gaps == (Gap(Cause.LACKING, name(1, 3), name(1, 8)),)


def test_archiving_that_ends_with_a_change_of_primary_is_a_gap_and_one_that_begins_is_none():
    assert planned((ONE, TWO), ArchiveNote(ONE, 8), on=False).note.gaps == (Gap(Cause.OFF, name(1, 8)),)
    assert planned((ONE,), ArchiveNote(ONE, 8), on=False).note == ArchiveNote(ONE, None, serial=1)
    assert planned((ONE, TWO), ArchiveNote(ONE, None), promoted=True).note == ArchiveNote(TWO, 20, serial=1)


def test_a_backup_clears_the_gaps_with_a_note_that_outranks_them():
    note = ArchiveNote(ONE, 20, (GAP,))
    cleared = planned((ONE,), note, backup_taken=True)
    assert cleared.forgiven and cleared.note.gaps == () and cleared.note.order > note.order
    assert planned((ONE,), cleared.note, backup_taken=True) == Plan(cleared.note)


def test_a_damaged_note_is_a_gap_only_if_nobody_has_another_and_a_newer_one_is_left_alone():
    note = ArchiveNote(ONE, 20)
    assert planned((ONE,), note, peers=Archiving(damaged=True)) == Plan(note, ("a", "b"))
    assert planned((ONE,), None, damaged=True).note.gaps == (Gap(Cause.DAMAGED),)
    assert planned((ONE, TWO), note, peers=read_note('{"format": 2}')) == Plan()


def test_format_1():
    note = ArchiveNote(ONE, 7, (GAP,), 3)
    assert read_note(FORMAT_1).note == note and stored.dump(note) == FORMAT_1


@pytest.mark.parametrize(
    "text", ["{", "[]", "3", '{"format": 1}', '{"format": "x"}', FORMAT_1.replace("7", "1e999"), "[" * 9999]
)
def test_no_text_fails_a_look(text):
    assert read_note(text) == Archiving(damaged=True)
