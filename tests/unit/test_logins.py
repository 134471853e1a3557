"""Connection strings, and the passwords that a role has had."""

import psycopg2
import pytest
from ansible_collections.pgha.shard.plugins.module_utils._decisions.member_state import Contact
from ansible_collections.pgha.shard.plugins.module_utils._decisions.shard import Endpoint
from ansible_collections.pgha.shard.plugins.module_utils._postgres import (
    conninfo,
    greeting,
    past_passwords,
    session,
    stored,
)
from hypothesis import given
from hypothesis import strategies as st
from psycopg2.extensions import make_dsn, parse_dsn

AWKWARD = st.text("ab '\\=\t\n\"é", max_size=8)
URI = "postgresql://u:p%40?ss@db1:5433/postgres?application_name=a%20b"


@given(st.dictionaries(st.sampled_from(["host", "passfile", "options"]), AWKWARD, min_size=1))
def test_any_value_stays_one_value_and_is_written_as_psycopg2_writes_it(options):
    text = conninfo.dump(options)
    assert conninfo.parse(text) == parse_dsn(text) == options and text == make_dsn(**options)


@given(st.lists(st.sampled_from(["host", " port", "=", " ", "'", "\\", "a"]), max_size=10).map("".join))
def test_whatever_libpq_reads_is_read_alike(text):
    try:
        expected = parse_dsn(f"host={text}")
    except psycopg2.Error:
        expected = None
    assert expected is None or conninfo.parse(f"host={text}") == expected


@pytest.mark.parametrize("text", ["host='secret", "host=a secret", "postgresql://secret@["])
def test_a_broken_one_is_not_quoted(text):
    with pytest.raises(ValueError, match="not a connection") as caught:
        conninfo.parse(text)
    assert "secret" not in str(caught.value)


def test_options_that_this_libpq_does_not_know_are_kept():
    assert conninfo.parse(f"{URI}&newer=1") == {**parse_dsn(URI), "newer": "1"}
    files, upstream = {stored.CONNINFO: "user=pgha_replicator newer=1"}, Endpoint("db1", 5433)
    assert stored.read_conninfo(stored.conninfo_to(upstream, "db2", files), "db2", files) == (upstream, True)


def test_the_history_is_bounded_and_the_oldest_goes_first():
    history = {"role": []}
    for number in range(100):
        for _again in range(2):
            history = past_passwords.extended(history, {"role": str(number)})
    assert history == {"role": [str(number) for number in range(100 - past_passwords.KEPT, 100)]}


@pytest.mark.parametrize(
    ("error", "contact"),
    [("the database system is starting up", Contact.STARTING), ("password authentication failed", Contact.DENIED)],
)
def test_a_server_that_became_ready_just_after_a_login_has_not_turned_it_away(monkeypatch, error, contact):
    monkeypatch.setattr(greeting, "ask", lambda *_: Contact.DENIED)
    assert session._why_connect_failed({}, [psycopg2.OperationalError(f"FATAL:  {error}")], 1).contact is contact
