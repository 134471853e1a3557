"""How the promise, the record and a member's own wiring are kept in postgresql.auto.conf."""

from __future__ import annotations

import contextlib
import functools
import json
import re
from collections.abc import Callable, Mapping
from typing import Any, Optional, TypeVar

from .._codec import Unknown, from_plain, to_json
from .._decisions import formats
from .._decisions.member_state import SlotNote
from .._decisions.names import standby_name
from .._decisions.record import Ballot, Record
from .._decisions.setup import plan
from .._decisions.shard import DEAD_AFTER_SECONDS, Endpoint
from . import addresses, conninfo, scram
from .greeting import tls_attempts

T = TypeVar("T")

PROMISE = "pgha.promise"
RECORD = "pgha.record"
SLOT_NOTE = "pgha.slots"
ADMITTED_BY = "pgha.enrolled_by"  # The number of that ballot.
CONNINFO = "pgha.conninfo"  # Its primary_conninfo, less the upstream. Kept here so that a failover needs no SSH.
ADDRESSES = "pgha.addresses"  # What its peers' names resolved to on its host, at the last setup.
BOUND_TO = "pgha.bound_to"  # The upstream with which its stream insists on channel binding.
REPLACED_SLOT = "pgha.replaced_slot"  # The slot that it used before adoption.

STAGED_FOR = "pgha.password_staged_for"  # A digest of the verifier that the staged password is to follow.
BEFORE = "pgha.before"  # The settings that the collection has changed, as they were. Clones inherit it.
OWNED = "pgha.owned"  # A file in the data directory.
WITNESS = "pgha.witness"  # An empty file in the data directory of one.
STAGED_SUFFIX = ".next"  # Of the password file.
LISTENER = "pgha-listener"  # The sessions that check what consumers ask for. Each has a file with this prefix:
HEARD_PREFIX = "pg_stat_tmp/pgha.heard."
LEFTOVERS = "pg_stat_tmp/pgha.leftovers"  # What the deposed primary has past the fork.
CONFIRMED = "pg_stat_tmp/pgha.confirmed"  # When it last confirmed its primary to a guard.
NOTICE = "pg_stat_tmp/pgha.notice"  # For the routers.
DEMOTION_ORDER = "pgha.demote"  # A file in the data directory, with a run and "go" or "cancel".

# A suspended restore_command carries its own undoing, so that both are written at once.
SUSPENDED = "exit 1 # suspended by pgha"
_ORIGINAL = ", was: "
_USUAL_TIMEOUT = plan.standby_timeout(DEAD_AFTER_SECONDS)

# Each reading would log every include_if_exists whose file is missing. The level lasts for one statement.
FILES = "(SELECT * FROM pg_file_settings WHERE (SELECT set_config('log_min_messages', 'fatal', true)) <> '') files"
# The last line wins. SHOW would lag behind ALTER SYSTEM.
FILE_SETTINGS = f"""
    SELECT coalesce(json_object_agg(lower(name), setting ORDER BY seqno), '{{}}') FROM {FILES} WHERE name IS NOT NULL
"""


class UnreadableRecord(ValueError):
    """A later release wrote it, unless it is Damaged."""


class Damaged(UnreadableRecord):
    """Its member has no vote until a pass admits it again."""


def dump_promise(ballot: Ballot, at: float) -> str:
    return json.dumps({"number": ballot.number, "run": ballot.run, "at": round(at, 3)}, separators=(",", ":"))


def load_promise(text: Optional[str]) -> tuple[Optional[Ballot], float]:
    """The ballot, and when it was promised by the member's clock."""
    if not text:
        return None, 0
    try:
        fields = json.loads(text)
        return Ballot(int(fields["number"]), str(fields["run"])), float(fields["at"])
    except (KeyError, TypeError, ValueError):
        raise Damaged(f"has a damaged {PROMISE}") from None


def dump(value: object) -> str:
    return to_json(value)


def dump_record(record: Record) -> str:
    return dump(formats.to_stored(record))


@functools.lru_cache(256)  # Every look reads it on every member, and it seldom changes.
def load_record(text: Optional[str]) -> Optional[Record]:
    return _load(formats.from_stored, RECORD, formats.NEWEST, text)


def load_note(text: Optional[str]) -> Optional[SlotNote]:
    return _load(lambda fields: from_plain(SlotNote, fields), SLOT_NOTE, SlotNote.format, text)


def _load(build: Callable[[Any], T], setting: str, newest_format: int, text: Optional[str]) -> Optional[T]:
    if not text:
        return None
    try:
        fields = json.loads(text)
        if fields["format"] <= newest_format:
            return build(fields)
        cause = f"of format {fields['format']}, and this release reads up to {newest_format}"
    except (KeyError, TypeError, ValueError) as error:
        # From format 2 on, a later release may add to a format what only some shards use.
        if not (isinstance(error, Unknown) and fields["format"] > 1):
            raise Damaged(f"has a damaged {setting}") from None
        cause = f"with '{error}' in it, which this release does not know"
    raise UnreadableRecord(f"holds a {setting} {cause}. Upgrade the collection.")


def unless_damaged(load: Callable[[Optional[str]], T], text: Optional[str]) -> T:
    """What is damaged is taken as lost."""
    try:
        return load(text)
    except Damaged:
        return load(None)


def standby_timeout(files: Mapping[str, str]) -> str:
    """The wal_receiver_timeout that setup has given it, in ms. Its stream's own timeout is the same."""
    with contextlib.suppress(ValueError):
        return conninfo.parse(files.get(CONNINFO, "")).get("tcp_user_timeout", _USUAL_TIMEOUT)
    return _USUAL_TIMEOUT


def own_timeout(files: Mapping[str, str]) -> Optional[str]:
    """The wal_receiver_timeout that postgresql.auto.conf had before setup."""
    with contextlib.suppress(ValueError):
        return dict[str, Optional[str]](json.loads(files.get(BEFORE, "{}"))).get("wal_receiver_timeout")
    return None


def suspend_restore(own_command: Optional[str]) -> str:
    """`own_command` is the one in postgresql.auto.conf, if it is there."""
    return SUSPENDED if own_command is None else SUSPENDED + _ORIGINAL + own_command


def resume_restore(suspended: str) -> Optional[str]:
    return suspended.partition(_ORIGINAL)[2] or None


def passfile_in(text: str) -> str:
    return conninfo.parse(text).get("passfile", "")


def _pinned(files: Mapping[str, str]) -> dict[str, str]:
    return dict(re.findall(r"(\S+)=(\S+)", files.get(ADDRESSES, "")))


def still_valid_addresses(files: Mapping[str, str]) -> str:
    """Those that setup found, less any whose name this process has seen to lead elsewhere."""
    pinned = _pinned(files)
    moved = {name for name, now in addresses.known(pinned).items() if not set(now) & set(pinned[name].split(","))}
    return " ".join(f"{name}={found}" for name, found in pinned.items() if name not in moved)


def stream_login(files: Mapping[str, str]) -> dict[str, str]:
    """The sslmode is spelt out, so that this process's own PGSSLMODE does not stand in for it."""
    with contextlib.suppress(ValueError):
        return {"sslmode": "prefer", **conninfo.parse(files.get(CONNINFO, ""))}
    return {"sslmode": "prefer"}


def may_bind(login: Mapping[str, str]) -> bool:
    """Whether the login tries TLS first, does not insist on SCRAM, and leaves channel binding open."""
    is_open = "require_auth" not in login and login.get("channel_binding", "prefer") == "prefer"
    return is_open and tls_attempts(login)[0]


def dump_binding(upstream: Endpoint, at: float) -> str:
    return f"{upstream.address} {upstream.port} {at:.0f}"


def load_binding(files: Mapping[str, str]) -> tuple[Optional[Endpoint], float]:
    """The upstream, and when it was last pointed there, by the member's clock."""
    found = re.fullmatch(r"(.+) ([0-9]+) ([0-9]+)", files.get(BOUND_TO, ""))
    return (Endpoint(found[1], int(found[2])), int(found[3])) if found else (None, 0)


def conninfo_to(upstream: Endpoint, member: str, files: Mapping[str, str]) -> str:
    """`files` has the member's own settings.

    A WAL receiver that waits for a name server can be neither frozen nor ended, so it gets what setup found.
    """
    own = {"host": upstream.address, "port": upstream.port, "application_name": standby_name(member)}
    if found := _pinned(files).get(upstream.address):
        own.update(host=",".join([upstream.address] * len(found.split(","))), hostaddr=found)
    if load_binding(files)[0] == upstream and may_bind(stream_login(files)):
        own.update(scram.BOUND)
    return conninfo.dump({**conninfo.parse(files[CONNINFO]), **own})


def read_conninfo(text: str, member: str, files: Mapping[str, str]) -> tuple[Optional[Endpoint], bool]:
    """Its upstream, and whether the rest of it is what setup gave the member."""
    if not text:
        return None, False
    try:
        fields = conninfo.parse(text)
        hosts = dict.fromkeys((fields.get("host") or fields.get("hostaddr", "")).split(","))
        upstream = Endpoint(",".join(hosts), int(fields.get("port", 5432)))
        return upstream, bool(files.get(CONNINFO)) and fields == conninfo.parse(conninfo_to(upstream, member, files))
    except ValueError:
        return Endpoint("?"), False
