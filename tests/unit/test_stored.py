"""What members hold must open in every later release. Add a sample for each format, and never edit one."""

import json
from pathlib import Path

import pytest
from ansible_collections.pgha.shard.plugins.module_utils._codec import from_plain, to_plain
from ansible_collections.pgha.shard.plugins.module_utils._daemons.proxy import RoutedShard
from ansible_collections.pgha.shard.plugins.module_utils._decisions import formats
from ansible_collections.pgha.shard.plugins.module_utils._decisions.member_state import SlotNote
from ansible_collections.pgha.shard.plugins.module_utils._decisions.names import marker_name, standby_name
from ansible_collections.pgha.shard.plugins.module_utils._decisions.record import Ballot, Event, Teardown
from ansible_collections.pgha.shard.plugins.module_utils._decisions.shard import Kind
from ansible_collections.pgha.shard.plugins.module_utils._host import auto_conf
from ansible_collections.pgha.shard.plugins.module_utils._host.repair.progress import Progress
from ansible_collections.pgha.shard.plugins.module_utils._host.setup.places import Places
from ansible_collections.pgha.shard.plugins.module_utils._postgres import stored
from ansible_collections.pgha.shard.plugins.module_utils._postgres.wal import last_record_spans
from hypothesis import given
from hypothesis import strategies as st

from fixtures import record

FORMAT_1 = """{"ballot":{"number":1,"run":"r"},"phase":"settled",
"rules":[{"primary":"p","members":["a","b"],"ackers":["a","b"],"acks":1,"durability":"sync"}],
"system_id":"1","timelines":[{"number":1,"began":0}],"roster":["a","b","p"],"acks":1,
"teardown":[{"member":"x","needs_clone":true,"recalled":null}],
"history":[{"at":5.5,"kind":"failover","by":"me","old_primary":"x","new_primary":"p","why":"Dead.","automatic":true}],
"slots":[],"hooks_due":[],"format":1}"""


def test_format_1():
    expected = record(teardown=(Teardown("x", True),), history=(Event(5.5, "failover", "me", "x", "p", "Dead.", True),))
    assert stored.load_record(FORMAT_1) == expected == stored.load_record(stored.dump_record(expected))
    assert stored.load_promise('{"number":3,"run":"r","at":1.5}') == (Ballot(3, "r"), 1.5)
    assert (standby_name("DB-1.example"), marker_name("db1")) == ("pgha_db_1_example", "pghaself_db1")


@pytest.mark.parametrize(("name", "kind"), [("note", SlotNote), ("marker", Progress), ("router", RoutedShard)])
def test_every_field_of_format_1_is_read_and_no_other_is_written(name, kind):
    sample = json.loads(Path(__file__).with_name("format_1.json").read_text())[name]
    assert to_plain(from_plain(kind, sample)) == sample


def test_the_places_of_a_member_that_was_patroni_s():
    sample = json.loads("""{"data_dir": "/d", "bin_dir": "/b", "config_dir": "/c", "service": "pg", "name": "one",
        "patroni_unit": "patroni.service", "stale_slots": ["two"], "format": 1}""")
    assert to_plain(from_plain(Places, sample)) == sample


@pytest.mark.parametrize("number", [1, 2, "2_witness", "2_sites"])
def test_a_record_is_written_again_in_the_format_that_it_had(number):
    """The first release's guards and routers reject any field that format 1 lacks."""
    sample = json.loads(Path(__file__).with_name(f"format_{number}.json").read_text())["record"]
    opened = formats.from_stored(sample)
    assert formats.to_stored(opened) == sample and opened.places["a"].kind is Kind.FOLLOWER


@pytest.mark.parametrize(("old", "new"), [('"follower"', '"arbiter"'), ('"zone"', '"rack"')])
def test_what_a_later_release_adds_to_a_format_is_not_taken_for_damage(old, new):
    sample = json.dumps(json.loads(Path(__file__).with_name("format_2.json").read_text())["record"])
    with pytest.raises(stored.UnreadableRecord, match="Upgrade the collection"):
        stored.unless_damaged(stored.load_record, sample.replace(old, new))


@pytest.mark.parametrize("text", ["{", "[]", '{"format": 1}', '{"format": 99}', FORMAT_1.replace("settled", "x")])
def test_a_record_that_cannot_be_read_is_never_taken_for_none(text):
    with pytest.raises(stored.UnreadableRecord):
        stored.load_record(text)


@given(st.text(min_size=1))
def test_any_host_name_makes_a_valid_slot_name(name):
    assert len(marker_name(name)) <= 63 and set(standby_name(name)) <= set("abcdefghijklmnopqrstuvwxyz0123456789_")


@given(st.one_of(st.none(), st.text(min_size=1)))
def test_suspending_restore_command_is_reversible(command):
    assert stored.resume_restore(stored.suspend_restore(command)) == command


def test_auto_conf_keeps_text_as_text(tmp_path):
    (tmp_path / auto_conf.NAME).write_text("# comment\nWork_Mem = '1MB'\nport=5\n")
    auto_conf.update(tmp_path, {"work_mem": None, "a.b": "it's \\n # ''"})
    assert auto_conf.read(tmp_path) == {"port": "5", "a.b": "it's \\n # ''"}


@pytest.mark.parametrize(
    ("end", "spans"),
    [
        (8192 + 1000, [(8192 + 880, 120)]),
        (16384, [(16264, 120)]),
        (8192 + 24 + 16, [(8192 - 104, 104), (8192 + 24, 16)]),
        ((1 << 24) + 40 + 16, [((1 << 24) - 104, 104), ((1 << 24) + 40, 16)]),
    ],
)
def test_the_last_record_is_found_around_page_headers(end, spans):
    assert last_record_spans(end, 1 << 24) == spans
